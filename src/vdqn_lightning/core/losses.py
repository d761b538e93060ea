"""What the losses of all algorithms have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

Metrics = dict[str, Tensor]  # scalars, by any name
Penalty = Callable[[Tensor], Tensor]


class LossOutput(NamedTuple):
    total: Tensor  # the scalar to minimize
    priority: Tensor  # [batch], |δ| in the paper
    metrics: Metrics


def huber(residual: Tensor) -> Tensor:
    return functional.huber_loss(residual, torch.zeros_like(residual), reduction="none")


PENALTIES: dict[str, Penalty] = {"squared": torch.square, "huber": huber}


def split_metrics(result: Any) -> tuple[Tensor, Metrics]:
    """A part of a loss returns a tensor, or a pair of that and values whose means are logged."""
    value, logged = result if isinstance(result, tuple) else (result, {})
    return value, {name: _mean(item, value) for name, item in logged.items()}


def _mean(item: Any, like: Tensor) -> Tensor:
    if isinstance(item, int | float):  # A copy from the host would stop a CUDA graph's capture.
        return torch.full((), float(item), device=like.device)
    return torch.as_tensor(item, device=like.device).detach().float().mean()
