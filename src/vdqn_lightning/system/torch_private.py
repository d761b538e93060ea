"""The private parts of torch that vdqn uses. Each has no public form that is as fast.

tests/system/test_torch_private.py fails when one of them changes.
"""

import ctypes
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

# The OpenMP runtime that torch is linked with, if it has GNU's entry for a parallel region.
_libraries = ctypes.CDLL(torch._C.__file__)
openmp = _libraries if hasattr(_libraries, "GOMP_parallel") else None

multiply_all = torch._foreach_mul_
copy_all = torch._foreach_copy_
version = operator.attrgetter("_version")  # it grows whenever a tensor is changed in place
schema = operator.attrgetter("_schema")  # of an operator's overload


def norms(tensors: list[Tensor]) -> Tensor:
    return torch.stack(torch._foreach_norm(tensors))


def adam_step(
    weights: list[Any], states: Sequence[dict[str, Tensor]], group: dict[str, Any]
) -> None:
    """The kernel of `Adam(fused=True).step()`, whose Python takes longer than a small update."""
    steps, means, squares = ([s[k] for s in states] for k in ("step", "exp_avg", "exp_avg_sq"))
    # A Python number would be made into a tensor anew for each of the steps.
    torch._foreach_add_(steps, steps[0].new_ones(()), alpha=1)
    kernel = torch._fused_adamw_ if group["decoupled_weight_decay"] else torch._fused_adam_
    kernel(
        *(weights, [weight.grad for weight in weights], means, squares, [], steps),
        lr=group["lr"],
        beta1=group["betas"][0],
        beta2=group["betas"][1],
        eps=group["eps"],
        weight_decay=group["weight_decay"],
        amsgrad=False,
        maximize=group["maximize"],
    )
