"""Adam with gradient clipping, in fewer passes over the weights and with less Python."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from vdqn_lightning.accel import torch_private
from vdqn_lightning.config.schema import OptimConfig
from vdqn_lightning.core.errors import require_finite_gradient


class ClippedAdam(torch.optim.Adam):
    """`one_pass` are CPU matrices that are computed in bf16, which `adam_kernel` updates."""

    def __init__(
        self,
        weights: Iterable[nn.Parameter],
        config: OptimConfig,
        one_pass: Sequence[nn.Parameter] = (),
    ) -> None:
        super().__init__(weights, lr=config.lr, eps=config.eps, fused=True)
        self._max_norm = config.max_grad_norm or math.inf
        self._one_pass = list(one_pass)
        for weight in one_pass:
            weight.grad_dtype = torch.bfloat16

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Also creates the state, which must exist before a CUDA graph is captured."""
        super().add_param_group(param_group)
        for weight in self.param_groups[-1]["params"]:
            self.state[weight] = {
                "step": weight.new_zeros(()),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                weight.grad = None

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        self.step_without_hooks()
        return loss

    def step_without_hooks(self) -> None:
        """Leaves the weights as they were if the gradient is not finite."""
        large = self._large_weights()
        groups, gradients = self._others_by_group(large)
        norms = torch.stack(torch_private.norms(gradients)).tolist()
        if large:
            from vdqn_lightning.accel import adam_kernel  # Numba is slow to load

            norms.append(adam_kernel.norm([w.grad for w in large if w.grad is not None]))
        require_finite_gradient(norm := math.hypot(*norms))
        clip = self._max_norm / norm if norm > self._max_norm else 1.0
        if clip < 1:
            torch_private.multiply_all(gradients, gradients[0].new_tensor(clip))
        self._fused_step(groups)
        if large:
            adam_kernel.step(large, self, clip)

    def step_unchecked(self) -> Tensor:
        """A step in which the host reads no value. Returns the norm, for the caller to check."""
        groups, gradients = self._others_by_group([])
        norm: Tensor = torch.linalg.vector_norm(torch.stack(torch_private.norms(gradients)))
        torch_private.multiply_all(gradients, (self._max_norm / norm).clamp(max=1))
        self._fused_step(groups)
        return norm

    def _large_weights(self) -> list[nn.Parameter]:
        """Those for `adam_kernel`, which knows only plain Adam with one group."""
        first = self.param_groups[0]
        if self._one_pass and (self.param_groups[1:] or first["weight_decay"] or first["maximize"]):
            for weight in self._one_pass:
                gradient, weight.grad = weight.grad, None
                weight.grad_dtype = weight.dtype
                weight.grad = None if gradient is None else gradient.to(weight.dtype)
            self._one_pass = []
        return [weight for weight in self._one_pass if weight.grad is not None]

    def _others_by_group(self, large: Sequence[Tensor]) -> tuple[list[list[Tensor]], list[Any]]:
        """Each group's weights that have a gradient and are not `large`, and their gradients."""
        skipped = set(map(id, large))
        groups = [
            [w for w in group["params"] if w.grad is not None and id(w) not in skipped]
            for group in self.param_groups
        ]
        return groups, [weight.grad for weights in groups for weight in weights]

    @torch.no_grad()
    def _fused_step(self, groups: list[list[Tensor]]) -> None:
        for weights, settings in zip(groups, self.param_groups, strict=True):
            if weights:
                torch_private.adam_step(weights, [self.state[w] for w in weights], settings)
                # The kernel does not mark the weights as changed, and their bf16 copies must know.
                torch.autograd.graph.increment_version(weights)
