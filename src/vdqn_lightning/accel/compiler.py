"""A recording, compiled to C++ by AOTInductor and kept in the user's cache.

The weights and the recording's numbers become arguments, so one build serves every run whose
kernels and shapes are the same. Its kernels are fused, and round otherwise than eager ones.
"""

import copy
import fcntl
import hashlib
import os
import shutil
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from vdqn_lightning.accel.recording import Function, Recording
from vdqn_lightning.system import global_rng, torch_private
from vdqn_lightning.system.files import replacing
from vdqn_lightning.system.messages import say

aten = torch.ops.aten
_ARITHMETIC = (aten.add.Tensor, aten.sub.Tensor, aten.mul.Tensor, aten.div.Tensor)


def has_compiler() -> bool:
    return shutil.which(os.environ.get("CXX", "c++")) is not None


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vdqn"


def compiled(recording: Recording) -> Function:
    """Its arguments must have the strides of the recording's examples, which it does not check."""
    module, others = self_contained(recording)
    run = torch_private.load_compiled(built(module, [*recording.examples, *others]))
    return lambda *tensors: run([*tensors, *others])[0]


def self_contained(recording: Recording) -> tuple[GraphModule, list[Tensor]]:
    """A module that holds no tensor and no setting, and what it takes after the recording's
    arguments: first the tensors that the recording refers to, and then one with its numbers.
    """
    graph = copy.deepcopy(recording.module.graph)
    first_kernel = next(node for node in graph.nodes if node.op == "call_function")
    tensors: dict[Tensor, Node] = {}
    for node in graph.find_nodes(op="get_attr"):
        tensor = getattr(recording.module, str(node.target))
        if tensor not in tensors:
            with graph.inserting_before(first_kernel):
                tensors[tensor] = graph.placeholder(f"tensor{len(tensors)}")
        node.replace_all_uses_with(tensors[tensor])
        graph.erase_node(node)

    numbers: list[float] = []
    with graph.inserting_before(first_kernel):
        all_numbers = graph.placeholder("numbers")

    def as_argument(number: Any, user: Node) -> Node:
        numbers.append(number)
        with graph.inserting_before(user):
            return graph.call_function(aten.select.int, (all_numbers, 0, len(numbers) - 1))

    for node in list(graph.nodes):
        if node.target in _ARITHMETIC and isinstance(node.args[1], float):
            node.update_arg(1, as_argument(node.args[1], node))
        if str(node.target) == torch_private.ADAM_KERNEL:
            if node.kwargs["weight_decay"] or node.kwargs["maximize"]:
                raise ValueError("a callback has changed Adam's settings")
            node.update_kwarg("eps", as_argument(node.kwargs["eps"], node))
        node.target = _FOR_THE_COMPILER.get(str(node.target), node.target)
    others = [*(tensor.detach() for tensor in tensors), torch.tensor(numbers)]
    return GraphModule(torch.nn.Module(), graph), others


def _adam(*tensors: list[Tensor], **settings: Any) -> None:
    """Torch's fused kernel without weight decay, in operations that the compiler can fuse."""
    weights, gradients, means, squares, _, steps = tensors
    beta1, beta2, skips = settings["beta1"], settings["beta2"], settings["found_inf"] == 1
    # All steps are equal. A reduction is computed once, and a bare power again for every weight.
    step_size = (settings["lr"] / (1 - beta1 ** torch.stack(steps))).amax()
    correction = (1 - beta2 ** torch.stack(steps)).rsqrt().amax()
    for weight, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
        clipped = gradient * settings["grad_scale"].reciprocal()
        mean.lerp_(clipped, 1 - beta1)
        square.lerp_(clipped * clipped, 1 - beta2)
        change = step_size * mean / (correction * square.sqrt() + settings["eps"])
        weight.sub_(torch.where(skips, 0, change))


def _norms(tensors: list[Tensor], *_: Any) -> list[Tensor]:
    return [torch.linalg.vector_norm(tensor) for tensor in tensors]


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None, *_: Any) -> Tensor:
    product: Tensor = torch.ops.vdqn.linear(x, weight, bias)
    return product


# The compiler takes oneDNN's product only for constant weights, so it gets it under our own name.
torch.library.define("vdqn::linear", "(Tensor x, Tensor weight, Tensor? bias) -> Tensor")
torch.library.impl("vdqn::linear", "cpu", torch_private.onednn_linear)
torch.library.register_fake("vdqn::linear", torch.nn.functional.linear)

_FOR_THE_COMPILER = {
    torch_private.ADAM_KERNEL: _adam,
    torch_private.NORMS_KERNEL: _norms,
    torch_private.LINEAR_KERNEL: _linear,
}


def built(module: GraphModule, examples: list[Tensor]) -> Path:
    """Of runs side by side, one builds while the others wait for it."""
    layouts = [(tensor.shape, tensor.stride(), tensor.dtype) for tensor in examples]
    machine = torch.__version__, dict(torch.cpu.get_capabilities()), torch.get_num_threads()
    all_that_decides = module.code, layouts, machine, Path(__file__).read_bytes()
    path = cache_folder() / f"{hashlib.sha256(repr(all_that_decides).encode()).hexdigest()}.pt2"
    if zipfile.is_zipfile(path):  # One that is missing or cut short is built.
        return path
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not zipfile.is_zipfile(path):
            say(
                f"Compiling one of the run's two parts into {path.parent}, for later runs too. "
                "This may take a minute, during which only a second Ctrl-C stops the run."
            )
            with global_rng.isolated(), warnings.catch_warnings(action="ignore"):
                package = torch_private.compile_ahead_of_time(module, examples)
            with replacing(path) as file:
                file.write(package)
    return path
