"""Adam, with the gradient's norm checked and clipped."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from vdqn_lightning.config.schema import OptimConfig
from vdqn_lightning.core.errors import RunError


class ClippedAdam(torch.optim.Adam):
    def __init__(self, parameters: Iterable[nn.Parameter], config: OptimConfig) -> None:
        self._weights = [weight for weight in parameters if weight.requires_grad]
        self._max_norm = config.max_grad_norm or math.inf
        super().__init__(self._weights, lr=config.lr, eps=config.eps, fused=True)

    def step(self, closure: Any = None) -> Any:
        """Leaves the weights as they were if the gradient is not finite."""
        loss = closure() if closure else None
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        norm = float(nn.utils.get_total_norm(gradients, foreach=True))
        if not math.isfinite(norm):
            raise RunError(
                "Training diverged: the gradient of the loss is NaN or infinite. "
                "Try a lower optim.lr, loss.kind huber, or smaller rewards."
            )
        if norm > self._max_norm:
            torch._foreach_mul_(gradients, self._max_norm / norm)
        super().step()
        # The fused kernel does not mark the weights as changed, and their bf16 copies must know.
        torch.autograd.graph.increment_version(self._weights)
        return loss
