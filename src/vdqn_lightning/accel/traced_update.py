"""A small network's updates and acting, from traces."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from vdqn_lightning.accel.trace import Traced
from vdqn_lightning.agents.adam import ClippedAdam
from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.agents.optimizer import clip_gradients
from vdqn_lightning.config.schema import named_code
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import Array
from vdqn_lightning.rollout.dataset import ExperienceDataset

MIN_UPDATES = 1000  # Recording a trace takes about as long as it saves in so many updates.


def suits_a_trace(learner: Learner, dataset: ExperienceDataset) -> bool:
    """Whether the run is long, and its network small, on one CPU and without users' code."""
    config, network, clock = learner.config, learner.online, dataset.clock
    steps_left = config.train.total_steps - max(clock.steps, clock.learning_starts)
    is_long = steps_left / config.train.update_every_steps >= MIN_UPDATES
    is_small = not network.convolutional and network.compute_dtype == torch.float32
    on_one_cpu = network.device.type == "cpu" and dataset.ranks.size == 1
    code = named_code(config)
    users_code = code.keys() & {"network.torso", "loss.sigma", "loss.target"} or any(
        not name.startswith("torch.optim") for name in code.get("optim.optimizer", ())
    )
    return is_long and is_small and on_one_cpu and not (users_code or config.network.noisy)


class TracedUpdate:
    """Learns what the plain update learns, bit for bit, but calls none of Lightning's hooks."""

    def __init__(
        self,
        learner: Learner,
        optimizer: torch.optim.Optimizer,
        dataset: ExperienceDataset,
        log: Callable[[dict[str, float]], None],
    ) -> None:
        self._learner, self._optimizer, self._dataset, self._log = learner, optimizer, dataset, log
        self._weights = [w for w in learner.online.parameters() if w.requires_grad]
        self._metric_names: list[str] = []
        self.passes = Traced(self._forward_and_backward)
        self.acting = Traced(torch.no_grad()(lambda x: (learner.online.acting_outputs(x),)))
        dataset.actor.network_outputs = self._acting_outputs

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> None:
        priority, scalars, *gradients = self.passes(*batch)
        for weight, gradient in zip(self._weights, gradients, strict=True):
            weight.grad = gradient
        if isinstance(self._optimizer, ClippedAdam):
            self._optimizer.step_without_hooks()
        else:
            clip_gradients(self._optimizer, self._learner.config.optim)
            self._optimizer.step()
        self._dataset.update_priorities(priority)
        self._log(dict(zip(self._metric_names, scalars.tolist(), strict=True)))

    def finish(self) -> None:
        pass

    def _forward_and_backward(self, *batch: Tensor) -> tuple[Tensor, ...]:
        loss = self._learner.loss(Batch(*batch))
        self._metric_names = list(loss.metrics)
        gradients = torch.autograd.grad(loss.total, self._weights)
        laid_out = [  # as the weights are in memory, which `backward` would see to
            gradient if gradient.stride() == w.stride() else torch.empty_like(w).copy_(gradient)
            for w, gradient in zip(self._weights, gradients, strict=True)
        ]
        return loss.priority, torch.stack(list(loss.metrics.values())), *laid_out

    @torch.inference_mode()
    def _acting_outputs(self, observations: Array) -> Array:
        return np.asarray(self.acting(torch.from_numpy(observations))[0].numpy())
