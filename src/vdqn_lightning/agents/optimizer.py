"""Adam, with the gradient's norm checked and clipped."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from vdqn_lightning.config.schema import OptimConfig
from vdqn_lightning.core.errors import RunError


def require_finite(norm: float) -> None:
    if not math.isfinite(norm):
        raise RunError(
            "Training diverged: the gradient of the loss is NaN or infinite. "
            "Try a new run with a lower optim.lr, loss.kind huber, or smaller rewards."
        )


class ClippedAdam(torch.optim.Adam):
    """`one_pass` are bf16-computed CPU matrices, which `adam_kernel` updates."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        config: OptimConfig,
        one_pass: Sequence[nn.Parameter] = (),
    ) -> None:
        weights = [weight for weight in parameters if weight.requires_grad]
        super().__init__(weights, lr=config.lr, eps=config.eps, fused=True)
        self._max_norm = config.max_grad_norm or math.inf
        self._one_pass = list(one_pass)
        self._others = [w for w in weights if not any(w is other for other in one_pass)]
        for weight in one_pass:
            weight.grad_dtype = torch.bfloat16
        for weight in weights:
            self.state[weight] = {
                "step": weight.new_zeros(()),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }

    def zero_grad(self, set_to_none: bool = True) -> None:
        for weight in self.param_groups[0]["params"]:
            weight.grad = None

    def step(self, closure: Any = None) -> Any:
        """Leaves the weights as they were if the gradient is not finite."""
        loss = closure() if closure else None
        large = [weight for weight in self._one_pass if weight.grad is not None]
        weights = [weight for weight in self._others if weight.grad is not None]
        gradients: Any = [weight.grad for weight in weights]
        norms = torch.stack(torch._foreach_norm(gradients)).tolist()
        if large:
            from vdqn_lightning.accel import adam_kernel  # Numba is slow to load

            norms.append(adam_kernel.norm([w.grad for w in large if w.grad is not None]))
        require_finite(norm := math.hypot(*norms))
        clip = self._max_norm / norm if norm > self._max_norm else 1.0
        if clip < 1:
            torch._foreach_mul_(gradients, clip)
        self._fused_step(weights, gradients)
        if large:
            adam_kernel.step(large, self, clip)
        return loss

    def step_unchecked(self) -> Tensor:
        """A step in which the host reads no value. Returns the norm, for `require_finite`."""
        weights = [weight for weight in self._others if weight.grad is not None]
        gradients: Any = [weight.grad for weight in weights]
        norm: Tensor = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        torch._foreach_mul_(gradients, (self._max_norm / norm).clamp(max=1))
        self._fused_step(weights, gradients)
        return norm

    @torch.no_grad()
    def _fused_step(self, weights: list[Any], gradients: list[Tensor]) -> None:
        """The kernel of torch's own `step`, whose Python outlasts a small network's update."""
        group, states = self.param_groups[0], [self.state[weight] for weight in weights]
        steps, means, squares = ([s[k] for s in states] for k in ("step", "exp_avg", "exp_avg_sq"))
        torch._foreach_add_(steps, 1)
        beta1, beta2 = group["betas"]
        torch._fused_adam_(
            *(weights, gradients, means, squares, [], steps),
            lr=group["lr"],
            beta1=beta1,
            beta2=beta2,
            eps=group["eps"],
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
        )
        # The kernel does not mark the weights as changed, and their bf16 copies must know.
        torch.autograd.graph.increment_version(weights)
