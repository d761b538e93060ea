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
    as_tensors = {name: torch.as_tensor(item, device=value.device) for name, item in logged.items()}
    return value, {name: item.detach().float().mean() for name, item in as_tensors.items()}
