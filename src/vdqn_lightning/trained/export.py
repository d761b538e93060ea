"""A trained agent as one ONNX file."""

import io
import logging
import warnings
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path

import onnx_ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from vdqn_lightning.core.errors import InputError, RunError, describe
from vdqn_lightning.runs.checkpoint import Checkpoint
from vdqn_lightning.system.files import replacing
from vdqn_lightning.trained.agent import restore_learner

OPSET = 18
_MAX_BYTES = 2**31 - 2**24  # of weights: ONNX's limit for one file, less room for the graph


def export_onnx(checkpoint: Checkpoint, path: Path, trust: bool) -> None:
    """The network is left as it was built: on the CPU, and computing in float32."""
    model = restore_learner(checkpoint, trust).policy().as_module().eval()
    if sum(weight.nbytes for weight in model.parameters()) > _MAX_BYTES:
        raise InputError(f"The network in {checkpoint.path} is past the 2 GB of an ONNX file.")
    spec = checkpoint.spec
    # Torch would take a batch of one for a fixed size.
    inputs = {"observation": torch.zeros(2, *spec.observation_shape).to(getattr(torch, spec.dtype))}
    if checkpoint.config.env.action_mask:
        inputs["action_mask"] = torch.ones(2, spec.actions, dtype=torch.int8)
    try:
        converted = _convert(model, inputs)
    except torch.onnx.OnnxExporterError as error:
        raise RunError(
            f"Torch cannot export this network (network.torso {checkpoint.config.network.torso}): "
            f"{describe(error.__cause__ or error)}"
        ) from error
    # The exporter notes each node's source line, with the paths of this machine.
    ClearMetadataAndDocStringPass()(converted)
    with replacing(path) as file:
        file.write(onnx_ir.to_proto(converted).SerializeToString())


@torch.no_grad()
def _convert(model: nn.Module, inputs: dict[str, Tensor]) -> onnx_ir.Model:
    output_names = list(model(**inputs))
    with ExitStack() as quiet:  # The exporter tells of its own workings, which no user can change.
        quiet.enter_context(warnings.catch_warnings(action="ignore"))
        quiet.enter_context(redirect_stdout(io.StringIO()))
        quiet.enter_context(redirect_stderr(io.StringIO()))
        quiet.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        program = torch.onnx.export(
            model,
            kwargs=inputs,
            input_names=list(inputs),
            output_names=output_names,
            dynamic_shapes={name: {0: "batch"} for name in inputs},
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return program.model
