"""The update as plain PyTorch, which serves every run. The other engines build on it."""

import numpy as np
import torch
from torch import Tensor

from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.agents.update import Descend, Update
from vdqn_lightning.core.batch import Batch, StepInputs
from vdqn_lightning.core.spec import Array
from vdqn_lightning.replay.buffer import Replay
from vdqn_lightning.rollout.engine import Engine, Pending
from vdqn_lightning.system.transfer import batch_on, moved


class EagerEngine(Engine):
    name = "eager"
    lag_updates = 0  # how late an update's report may be read

    def __init__(self, learner: Learner, replay: Replay, descend: Descend) -> None:
        super().__init__(learner.online, replay)
        self._update, self._device = Update(learner, descend), learner.online.device

    @property
    def metric_names(self) -> list[str]:
        return self._update.metric_names

    def update(self, batch: Batch, inputs: Array) -> Pending:
        """Start an update, whose `inputs` come from `packed`. The result is its report."""
        on_device = moved(torch.from_numpy(inputs), self._device)
        report = self._update(batch_on(batch, self._device), unpacked(on_device))
        return lambda: report.cpu().numpy()


def packed(learning_rate: float, c: float, noise: Array) -> Array:
    """The `StepInputs` in one array, so that one copy takes them to a device."""
    inputs = np.empty(2 + len(noise), np.float32)
    inputs[0], inputs[1], inputs[2:] = learning_rate, c, noise
    return inputs


def unpacked(inputs: Tensor) -> StepInputs:
    return StepInputs(learning_rate=inputs[0], c=inputs[1], noise=inputs[2:])
