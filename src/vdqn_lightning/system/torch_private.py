"""The private parts of torch that vdqn uses. Each has no public form that is as fast.

tests/system/test_torch_private.py fails when one of them changes.
"""

import ctypes
import io
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

# The OpenMP runtime that torch is linked with, if it has GNU's entry for a parallel region.
_libraries = ctypes.CDLL(torch._C.__file__)
openmp = _libraries if hasattr(_libraries, "GOMP_parallel") else None

# The names under which a recording shows `adam_step`, `norms` and `onednn_linear`.
ADAM_KERNEL = "aten._fused_adam_.tensor_lr"
NORMS_KERNEL = "aten._foreach_norm.Scalar"
LINEAR_KERNEL = "mkldnn._linear_pointwise.default"

copy_all = torch._foreach_copy_
lerp_all = torch._foreach_lerp_
version = operator.attrgetter("_version")  # it grows whenever a tensor is changed in place
schema = operator.attrgetter("_schema")  # of an operator's overload


@contextmanager
def on_one_thread() -> Iterator[None]:
    """As with `torch.set_num_threads`, which would also empty caches and rebuild a pool."""
    if openmp is None:
        yield
        return
    threads = torch.get_num_threads()
    openmp.omp_set_num_threads(1)
    try:
        yield
    finally:
        openmp.omp_set_num_threads(threads)


def norms(tensors: list[Tensor]) -> Tensor:
    return torch.stack(torch._foreach_norm(tensors))


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x · weightᵀ + bias, with no gradient. `weight` is contiguous, or the transpose of such."""
    product: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return product


def adam_step(
    weights: list[Any],
    gradients: list[Tensor],
    states: Sequence[dict[str, Tensor]],
    group: dict[str, Any],
    divisor: Tensor,
    skip: Tensor,
) -> None:
    """The kernel of `Adam(fused=True).step()`, whose Python takes longer than a small update.

    It divides the gradients by `divisor`, and changes no weight where `skip` is 1.
    """
    steps, means, squares = ([s[k] for s in states] for k in ("step", "exp_avg", "exp_avg_sq"))
    # A Python number would be made into a tensor anew for each of the steps.
    torch._foreach_add_(steps, steps[0].new_ones(()), alpha=1)
    kernel = torch._fused_adamw_ if group["decoupled_weight_decay"] else torch._fused_adam_
    kernel(
        *(weights, gradients, means, squares, [], steps),
        lr=group["lr"],
        beta1=group["betas"][0],
        beta2=group["betas"][1],
        eps=group["eps"],
        weight_decay=group["weight_decay"],
        amsgrad=False,
        maximize=group["maximize"],
        grad_scale=divisor,
        found_inf=skip,
    )


def compile_ahead_of_time(module: nn.Module, examples: list[Tensor]) -> bytes:
    from torch._inductor import aoti_compile_and_package  # which takes seconds to import

    package, program = io.BytesIO(), torch.export.export(module, tuple(examples))
    aoti_compile_and_package(program, package_path=package, inductor_configs={"compile_threads": 1})
    return package.getvalue()


def load_compiled(path: Path) -> Callable[[list[Tensor]], list[Tensor]]:
    """As `aoti_load_package`, which imports the compiler and whose calls take longer than ours."""
    single_threaded, runners, device_index = True, 1, -1
    loader = torch._C._aoti.AOTIModelPackageLoader(
        str(path), "model", single_threaded, runners, device_index
    )
    return loader.run


def has_hooks(network: nn.Module) -> bool:
    """Whether someone has registered a function that runs in the network's passes."""
    of_layers = (
        layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks
        for layer in network.modules()
    )
    return any(of_layers) or any(weight._backward_hooks for weight in network.parameters())
