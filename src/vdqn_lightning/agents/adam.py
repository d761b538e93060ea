"""Adam with gradient clipping, with less Python than torch's own step."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vdqn_lightning.config.schema import OptimConfig
from vdqn_lightning.core.errors import require_finite_gradient
from vdqn_lightning.system import torch_private


class ClippedAdam(torch.optim.Adam):
    gradient_norm: Tensor  # of the latest `step`, before clipping

    def __init__(self, weights: Iterable[nn.Parameter], config: OptimConfig) -> None:
        super().__init__(weights, lr=config.lr, eps=config.eps, fused=True)
        self._max_norm = config.max_grad_norm or math.inf

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Also creates the state, which must exist before an update is recorded."""
        super().add_param_group(param_group)
        for weight in self.param_groups[-1]["params"]:
            self.state[weight] = {
                "step": weight.new_zeros(()),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        groups = self.param_groups
        gradients = {w: w.grad for group in groups for w in group["params"] if w.grad is not None}
        rates = [float(np.float32(group["lr"])) for group in groups]  # as in `StepInputs`
        self.gradient_norm = self.descend(gradients, rates)
        if self.gradient_norm.is_cpu:  # On a GPU, this would make the host wait.
            require_finite_gradient(float(self.gradient_norm))
        return loss

    @torch.no_grad()
    def descend(self, gradients: dict[Tensor, Tensor], rates: Sequence[float | Tensor]) -> Tensor:
        """A step in which the host reads no value, with a learning rate for each group.

        Returns the gradient's norm. If that is not finite, the weights stay as they were.
        """
        norm: Tensor = torch.linalg.vector_norm(torch_private.norms(list(gradients.values())))
        divisor = (norm / self._max_norm).clamp(min=1)
        skip = (norm < math.inf).logical_not().float()
        for group, rate in zip(self.param_groups, rates, strict=True):
            if weights := [weight for weight in group["params"] if weight in gradients]:
                own, states = [gradients[w] for w in weights], [self.state[w] for w in weights]
                torch_private.adam_step(weights, own, states, group | {"lr": rate}, divisor, skip)
                # The kernel does not mark the weights as changed, and their bf16 copies must know.
                torch.autograd.graph.increment_version(weights)
        return norm
