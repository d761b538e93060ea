"""One update, as a function of tensors. Each engine in `accel` runs it in its own way."""

from collections.abc import Callable

import torch
from torch import Tensor

from vdqn_lightning.agents.adam import ClippedAdam
from vdqn_lightning.agents.learner import Learner, RunPasses, in_turn
from vdqn_lightning.core.batch import Batch, StepInputs

# From the loss and the learning rate, it changes the weights and returns the gradient's norm.
Descend = Callable[[Tensor, Tensor], Tensor]


class Update:
    """It changes the weights and the optimizer's state in place, and the host reads no value."""

    def __init__(self, learner: Learner, descend: Descend) -> None:
        self._learner, self._descend = learner, descend
        self.metric_names: list[str] = []

    def __call__(self, batch: Batch, inputs: StepInputs, run: RunPasses = in_turn) -> Tensor:
        """Returns a report: the gradient's norm, each of `metric_names`, and the priorities.

        They are joined so that one copy brings them all from a device.
        """
        loss = self._learner.loss(batch, inputs, run)
        norm = self._descend(loss.total, inputs.learning_rate)
        self.metric_names = list(loss.metrics)
        return torch.cat([torch.stack([norm, *loss.metrics.values()]), loss.priority]).detach()


def gradients(loss: Tensor, optimizer: torch.optim.Optimizer) -> dict[Tensor, Tensor]:
    """For each weight that the loss depends on, laid out in memory as that weight is."""
    weights = [w for group in optimizer.param_groups for w in group["params"] if w.requires_grad]
    found = zip(weights, torch.autograd.grad(loss, weights, allow_unused=True), strict=True)
    return {w: _laid_out_as(w, gradient) for w, gradient in found if gradient is not None}


def descend_by_adam(optimizer: ClippedAdam, loss: Tensor, learning_rate: Tensor) -> Tensor:
    """A `Descend` that calls none of Lightning's hooks, for an optimizer with one group."""
    return optimizer.descend(gradients(loss, optimizer), [learning_rate])


def _laid_out_as(weight: Tensor, gradient: Tensor) -> Tensor:
    if gradient.stride() == weight.stride():
        return gradient
    return torch.empty_like(weight).copy_(gradient)
