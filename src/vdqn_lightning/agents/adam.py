"""Adam with gradient clipping, with less Python than torch's own step."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from vdqn_lightning.config.schema import OptimConfig
from vdqn_lightning.core.errors import require_finite_gradient
from vdqn_lightning.system import torch_private


class ClippedAdam(torch.optim.Adam):
    def __init__(self, weights: Iterable[nn.Parameter], config: OptimConfig) -> None:
        super().__init__(weights, lr=config.lr, eps=config.eps, fused=True)
        self._max_norm = config.max_grad_norm or math.inf

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Also creates the state, which must exist before a CUDA graph is captured."""
        super().add_param_group(param_group)
        for weight in self.param_groups[-1]["params"]:
            self.state[weight] = {
                "step": weight.new_zeros(()),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        self.step_without_hooks()
        return loss

    def step_without_hooks(self) -> None:
        """Leaves the weights as they were if the gradient is not finite."""
        groups, gradients = self._with_gradients()
        require_finite_gradient(norm := math.hypot(*torch_private.norms(gradients).tolist()))
        if norm > self._max_norm:
            torch_private.multiply_all(gradients, gradients[0].new_tensor(self._max_norm / norm))
        self._fused_step(groups)

    def step_unchecked(self) -> Tensor:
        """A step in which the host reads no value. Returns the norm, for the caller to check."""
        groups, gradients = self._with_gradients()
        norm: Tensor = torch.linalg.vector_norm(torch_private.norms(gradients))
        torch_private.multiply_all(gradients, (self._max_norm / norm).clamp(max=1))
        self._fused_step(groups)
        return norm

    def _with_gradients(self) -> tuple[list[list[Tensor]], list[Any]]:
        """Each group's weights that have a gradient, and all their gradients."""
        groups = [[w for w in group["params"] if w.grad is not None] for group in self.param_groups]
        return groups, [weight.grad for weights in groups for weight in weights]

    @torch.no_grad()
    def _fused_step(self, groups: list[list[Tensor]]) -> None:
        for weights, settings in zip(groups, self.param_groups, strict=True):
            if weights:
                torch_private.adam_step(weights, [self.state[w] for w in weights], settings)
                # The kernel does not mark the weights as changed, and their bf16 copies must know.
                torch.autograd.graph.increment_version(weights)
