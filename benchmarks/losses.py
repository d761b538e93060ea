"""A σ loss and a target as a user would write them, for benchmarks/small.py."""

from collections.abc import Callable
from typing import Any

from torch import Tensor


def upside(sigma: Tensor, td_error: Tensor, bonus: Tensor, ahead: Tensor) -> Tensor:
    return td_error.clamp(min=0) + bonus + ahead - sigma


def soft_target(batch: Any, online: Callable, target: Callable, tau: float = 0.03) -> Tensor:
    value = tau * (target(batch.next_observation) / tau).logsumexp(-1)
    return batch.reward[:, None] + batch.discount[:, None] * value
