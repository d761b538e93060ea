"""The actor's ε over time."""

from typing import Any

from vdqn_lightning.config.schedules import Schedules
from vdqn_lightning.core.schedules import Linear
from vdqn_lightning.training.callbacks.base import RunCallback


class EpsilonWarmup(RunCallback):
    """Moves ε in a line from `start` at step 0 to `end` at `decay_steps`.

    Each default is the config's `explore.epsilon_*`. The actor reads the schedule at every step,
    so ε needs no state of its own and goes on from the clock after a resume.
    """

    def __init__(
        self, start: float | None = None, end: float | None = None, decay_steps: int | None = None
    ) -> None:
        self._start, self._end, self._decay_steps = start, end, decay_steps

    def on_fit_start(self, *_: Any) -> None:
        configured = Schedules.of(self.module.config).epsilon
        self.module.dataset.epsilon = Linear(
            configured.start if self._start is None else self._start,
            configured.end if self._end is None else self._end,
            configured.steps if self._decay_steps is None else self._decay_steps,
        )
