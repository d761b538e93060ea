"""Clipping, Adam and the cast to bf16 in one pass over a large weight, on the CPU.

Memory traffic sets the time: this moves 30 bytes a weight, and separate passes 44.
Numba's disk cache stays off, because a read-only or full disk, or a cut file, makes it raise.
"""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from vdqn_lightning.accel.openmp import in_parallel
from vdqn_lightning.accel.precision import writing_both
from vdqn_lightning.core.spec import Array

_PIECES = 4  # of each weight, for the threads to share


def norm(gradients: Sequence[Tensor]) -> float:
    """Of bf16 matrices, taken together."""
    jobs = [job for gradient in gradients for job in _pieces(_bits(gradient))]
    return math.sqrt(sum(in_parallel(_sum_of_squares, jobs)))


def step(weights: Sequence[Tensor], optimizer: torch.optim.Adam, clip: float) -> None:
    """Apply `clip` × the bf16 gradients."""
    group, jobs = optimizer.param_groups[0], []
    beta1, beta2 = group["betas"]
    with ExitStack() as stack:
        for weight in weights:
            assert weight.grad is not None
            state, copy = optimizer.state[weight], stack.enter_context(writing_both(weight))
            steps = float(state["step"].add_(1))
            rate, unbias = group["lr"] / (1 - beta1**steps), (1 - beta2**steps) ** -0.5
            constants = np.array([clip, 1 - beta1, 1 - beta2, rate, unbias, group["eps"]], "f4")
            floats = (weight.detach(), state["exp_avg"], state["exp_avg_sq"])
            arrays = [t.view(-1).numpy() for t in floats]
            arrays += [_bits(weight.grad).ravel(), _bits(copy).ravel()]
            jobs += [(*piece, constants) for piece in _pieces(*arrays)]
        in_parallel(_adam, jobs)


def _pieces(*arrays: Array) -> list[list[Array]]:
    size = math.ceil(len(arrays[0]) / _PIECES)
    return [[a[start : start + size] for a in arrays] for start in range(0, len(arrays[0]), size)]


def _bits(tensor: Tensor) -> Array:
    return tensor.view(torch.uint16).numpy()  # NumPy has no bf16: it is a float32's upper half


@numba.njit(nogil=True, fastmath={"reassoc"})
def _sum_of_squares(bits: Any) -> float:
    total = 0.0
    for row in range(bits.shape[0]):
        partial = np.float32(0)
        for column in range(bits.shape[1]):
            value = np.uint32(np.uint32(bits[row, column]) << 16).view(np.float32)
            partial += value * value
        total += float(partial)
    return total


@numba.njit(nogil=True, error_model="numpy")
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
