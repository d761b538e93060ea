"""bf16 arithmetic on float32 weights.

A weight is cast once per change, and not once per use as autocast does: between two updates the
actor reads it several times, and the target network's stay the same for thousands of updates.
"""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from vdqn_lightning.system.torch_private import copy_all, version


def has_native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@dataclass
class _Copy:
    values: Tensor
    address: int  # the weight's, which changes when it moves to another device
    version: int = -1

    def follow(self, weight: Tensor) -> None:
        if self.version != version(weight):
            self.values.copy_(weight.detach())
            self.version = version(weight)


_copies: dict[int, _Copy] = {}  # by the weight's id: a weak dictionary is too slow for every layer


class _Substitute(torch.autograd.Function):
    """Computes with `copy`, and hands the gradient to `weight`."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, copy: Tensor) -> Tensor:
        return copy.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


def cast(weight: Tensor, dtype: torch.dtype) -> Tensor:
    """The weight itself, or its bf16 copy."""
    if dtype == weight.dtype:
        return weight
    if get_proxy_mode():  # A recording must hold the cast itself.
        return weight.to(dtype)
    copy = _copy_of(weight)
    copy.follow(weight)
    if torch.is_grad_enabled() and weight.requires_grad:
        return _Substitute.apply(weight, copy.values)
    return copy.values


def refresh_copies(weights: Iterable[Tensor]) -> None:
    """Bring the copies that exist up to date now, and not at their next use."""
    stale = [w for w in weights if (copy := _copies.get(id(w))) and copy.version != version(w)]
    if stale:
        copies = list(map(_copy_of, stale))
        copy_all([copy.values for copy in copies], [w.detach() for w in stale])
        for copy, weight in zip(copies, stale, strict=True):
            copy.version = version(weight)


def _copy_of(weight: Tensor) -> _Copy:
    copy = _copies.get(id(weight))
    if copy is None:
        weakref.finalize(weight, _copies.pop, id(weight))
    if copy is None or copy.address != weight.data_ptr():
        with torch.inference_mode(False):
            values = torch.empty_like(weight, dtype=torch.bfloat16)
        copy = _copies[id(weight)] = _Copy(values, weight.data_ptr())
    return copy
