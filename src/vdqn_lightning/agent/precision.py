"""bf16 arithmetic on float32 weights."""

from typing import Any

import torch
from torch import Tensor


def has_native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class _Substitute(torch.autograd.Function):
    """Computes with `copy`, and hands the gradient to `weight`."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, copy: Tensor) -> Tensor:
        return copy.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient.float(), None


class WeightCopies:
    """Weights in a lower precision, cast once per change and not once per use as autocast does.

    Between two updates the actor reads the weights several times, and the target network's stay
    the same for thousands of updates.
    """

    def __init__(self) -> None:
        self._copies: dict[int, tuple[tuple[int, int], Tensor]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()  # a copied layer starts with an empty cache

    def __call__(self, weight: Tensor, dtype: torch.dtype) -> Tensor:
        if dtype == weight.dtype:
            return weight
        stamp = (weight._version, weight.data_ptr())
        cached = self._copies.get(id(weight))
        if cached is None or cached[0] != stamp:
            with torch.inference_mode(False):
                cached = self._copies[id(weight)] = (stamp, weight.detach().to(dtype))
        if torch.is_grad_enabled() and weight.requires_grad:
            return _Substitute.apply(weight, cached[1])
        return cached[1]
