"""What is measured between two lines of the log."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from vdqn_lightning.rollout.actor import Actor
from vdqn_lightning.system.ranks import Ranks


class Sums(dict[str, list[float]]):
    """A total and a count, by any name. They are Python's: float32 cannot count past 16.7M."""

    def add(self, name: str, total: float, count: float = 1) -> None:
        entry = self.setdefault(name, [0.0, 0])
        entry[0] += total
        entry[1] += count


class TrainingMetrics:
    def __init__(self, actor: Actor, ranks: Ranks) -> None:
        self._actor, self._ranks = actor, ranks
        self._window, self._whole_run = Sums(), Sums()
        self.logged = Sums()  # from users' `log`
        self._recent_returns: deque[float] = deque(maxlen=100)

    @property
    def recent_returns(self) -> list[float]:
        """This rank's, for display."""
        self._add_acting()
        return list(self._recent_returns)

    def add_update(self, scalars: Mapping[str, float]) -> None:
        for name, value in scalars.items():
            self._window.add(name, value)

    def add_logged(self, name: str, value: float | Tensor | Metric) -> None:
        number = value.compute() if isinstance(value, Metric) else value
        self.logged.add(name, torch.as_tensor(number, dtype=torch.float64).item())

    def _add_acting(self) -> None:
        tally = self._actor.take_tally()
        self._window.add("explore/nongreedy_rate", tally.nongreedy, tally.choices)
        for value in tally.returns:  # One by one, so that the sum is the same across a resume.
            self._window.add("train/episode_return", value)
        self._window.add("train/episode_steps", sum(tally.lengths), len(tally.lengths))
        self._whole_run.add("train/episodes", 0, len(tally.returns))
        self._whole_run.add("train/success_rate", sum(tally.successes), len(tally.successes))
        self._recent_returns.extend(tally.returns)

    def compute(self) -> dict[str, float]:
        """Means over all ranks, which must call this together."""
        self._add_acting()
        sums = Sums()
        for own in self._ranks.gather({**self.logged, **self._window, **self._whole_run}):
            for name, (total, count) in own.items():
                sums.add(name, total, count)
        _, episodes = sums.pop("train/episodes")
        means = {name: total / count for name, (total, count) in sorted(sums.items()) if count}
        return {"train/episodes": int(episodes), **means}

    def start_window(self) -> None:
        self._window, self.logged = Sums(), Sums()

    def state_dict(self) -> dict[str, Any]:
        self._add_acting()
        tables = {"window": self._window, "whole_run": self._whole_run, "logged": self.logged}
        state = {key: {name: list(row) for name, row in t.items()} for key, t in tables.items()}
        return {**state, "recent_returns": self.recent_returns}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._window, self._whole_run = Sums(state["window"]), Sums(state["whole_run"])
        self.logged = Sums(state["logged"])
        self._recent_returns.extend(state["recent_returns"])
