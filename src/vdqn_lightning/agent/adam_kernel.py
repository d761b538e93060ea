"""Clipping, Adam and the cast to bf16 in one pass over a large weight, on the CPU.

Memory traffic sets the time: this moves 30 bytes a weight, and separate passes 44.
"""

import math
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from vdqn_lightning.agent.precision import writing_both
from vdqn_lightning.core.spec import Array


def norm(gradient: Tensor) -> float:
    """Of a bf16 matrix."""
    return math.sqrt(_sum_of_squares(_bits(gradient)))


def step(weight: Tensor, state: dict[str, Tensor], group: dict[str, Any], clip: float) -> None:
    """Apply `clip` × the bf16 gradient. `state` and `group` are Adam's, with the step counted."""
    assert weight.grad is not None
    steps, (beta1, beta2) = float(state["step"]), group["betas"]
    rate, unbias = group["lr"] / (1 - beta1**steps), (1 - beta2**steps) ** -0.5
    with writing_both(weight) as copy:
        _adam(
            weight.detach().view(-1).numpy(),
            state["exp_avg"].view(-1).numpy(),
            state["exp_avg_sq"].view(-1).numpy(),
            _bits(weight.grad).ravel(),
            _bits(copy).ravel(),
            np.array([clip, 1 - beta1, 1 - beta2, rate, unbias, group["eps"]], np.float32),
        )


def _bits(tensor: Tensor) -> Array:
    return tensor.view(torch.uint16).numpy()  # NumPy has no bf16: it is a float32's upper half


@numba.njit(cache=True, fastmath={"reassoc"})
def _sum_of_squares(bits: Any) -> float:
    total = 0.0
    for row in range(bits.shape[0]):
        partial = np.float32(0)
        for column in range(bits.shape[1]):
            value = np.uint32(np.uint32(bits[row, column]) << 16).view(np.float32)
            partial += value * value
        total += float(partial)
    return total


@numba.njit(cache=True, error_model="numpy")
def _adam(weight: Any, mean: Any, square: Any, gradient: Any, copy: Any, constants: Any) -> None:
    clip, mean_rate, square_rate, rate, unbias, eps = constants
    for i in range(len(weight)):
        g = np.uint32(np.uint32(gradient[i]) << 16).view(np.float32) * clip
        m = mean[i] + mean_rate * (g - mean[i])
        v = square[i] + square_rate * (g * g - square[i])
        w = np.float32(weight[i] - rate * m / (np.sqrt(v) * unbias + eps))
        mean[i], square[i], weight[i] = m, v, w
        bits = w.view(np.uint32)
        copy[i] = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16  # to the nearest, ties to even
