"""The one clock: agent steps, summed over all environments and ranks."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction

# The variable by which a suite tells a run how many updates all runs of its kind make together.
SUITE_UPDATES = "VDQN_SUITE_UPDATES"


def next_multiple(step: int, period: int) -> float:
    """The first multiple of `period` after `step`; never, for a period of 0."""
    return (step // period + 1) * period if period else math.inf


class Clock:
    def __init__(self, prefill_steps: int, update_every_steps: float) -> None:
        self.steps = 0
        self.updates = 0
        self.learning_starts = prefill_steps
        self._prefill_steps = prefill_steps
        self._earlier_updates = 0  # those made before `learning_starts`
        # Exact, so that 0.1 owes ten updates a step however long the run is.
        ratio = Fraction(update_every_steps).limit_denominator(1_000_000)
        self._cycle_steps, self._cycle_updates = ratio.as_integer_ratio()
        self._periods: set[int] = set()

    @property
    def updates_owed(self) -> int:
        learning_steps = max(self.steps - self.learning_starts, 0)
        due = learning_steps * self._cycle_updates // self._cycle_steps
        return self._earlier_updates + due - self.updates

    @property
    def learned_steps(self) -> int:
        """The step at which the latest update would have come, with one environment."""
        made = self.updates - self._earlier_updates
        return self.learning_starts + made * self._cycle_steps // self._cycle_updates

    @property
    def in_prefill(self) -> bool:
        return self.steps < self.learning_starts

    def refill(self) -> None:
        """Owe no update until another prefill has passed."""
        self.learning_starts = self.steps + self._prefill_steps
        self._earlier_updates = self.updates

    def announce(self, period_steps: int) -> None:
        """Make `next_event` stop at each multiple of the period."""
        self._periods.add(period_steps)

    @property
    def shortest_period(self) -> float:
        return min(filter(None, self._periods), default=math.inf)

    def next_event(self) -> float:
        return min((next_multiple(self.steps, p) for p in self._periods), default=math.inf)

    def is_due(self, period_steps: int, last_step: int) -> bool:
        """Whether a multiple of the period has come since `last_step`, and its updates are made."""
        return self.steps >= next_multiple(last_step, period_steps) and not self.updates_owed

    def state_dict(self) -> dict[str, int]:
        return {
            "steps": self.steps,
            "updates": self.updates,
            "learning_starts": self.learning_starts,
            "earlier_updates": self._earlier_updates,
        }

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.steps = state["steps"]
        self.updates = state["updates"]
        self.learning_starts = state["learning_starts"]
        self._earlier_updates = state["earlier_updates"]


class Stopwatch:
    """Seconds spent on training alone."""

    def __init__(self) -> None:
        self._start = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    @contextmanager
    def paused(self) -> Iterator[None]:
        elapsed = self.seconds
        try:
            yield
        finally:
            self._start = time.perf_counter() - elapsed
