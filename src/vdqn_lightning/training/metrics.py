"""What is measured between two lines of the log."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from vdqn_lightning.rollout.actor import Tally
from vdqn_lightning.system.ranks import Ranks

_WINDOW = (
    "train/episode_return",
    "train/episode_steps",
    "loss/total",
    "loss/q",
    "loss/sigma",
    "loss/actor",
    "policy/entropy",
    "policy/temperature",
    "value/q_mean",
    "value/sigma_mean",
    "value/td_abs_mean",
    "explore/nongreedy_rate",
)
_WHOLE_RUN = ("train/episodes", "train/success_rate")


class Sums(Metric):
    """Named sums and their counts. In float64 on the host: float32 cannot count past 16.7M."""

    full_state_update = False
    sums: Tensor  # [names, 2]

    def __init__(self, names: Sequence[str], ranks: Ranks) -> None:
        super().__init__(process_group=ranks.group, compute_with_cache=False)
        self._rows = {name: row for row, name in enumerate(names)}
        self.add_state("sums", torch.zeros(len(names), 2, dtype=torch.float64), "sum")
        self.update(())  # a window with no data is no mistake here

    def update(self, entries: Iterable[tuple[str, float, int]]) -> None:
        sums = self.sums.numpy()
        for name, total, count in entries:
            sums[self._rows[name], 0] += total
            sums[self._rows[name], 1] += count

    def compute(self) -> dict[str, tuple[float, float]]:
        """The total and the count of each name that has data, over all ranks."""
        return {name: tuple(row) for name, row in self.by_name().items() if row[1]}  # type: ignore[misc]

    def reset(self) -> None:
        super().reset()
        self.update(())

    def by_name(self) -> dict[str, list[float]]:
        return dict(zip(self._rows, self.sums.tolist(), strict=True))


class TrainingMetrics:
    def __init__(self, ranks: Ranks) -> None:
        self._window = Sums(_WINDOW, ranks)
        self._whole_run = Sums(_WHOLE_RUN, ranks)
        self._updates: list[Mapping[str, float]] = []  # those not yet in the window
        self.logged: dict[str, list[float]] = {}  # from users' `log`, on this rank: total, count
        self.recent_returns: deque[float] = deque(maxlen=100)  # this rank's, for display

    def add_update(self, scalars: Mapping[str, float]) -> None:
        self._updates.append(scalars)

    def _sum_updates(self) -> None:
        """Many at once, since a call to a Metric takes a tenth as long as a small update."""
        updates, self._updates = self._updates, []
        self._window.update((name, value, 1) for each in updates for name, value in each.items())

    def add_logged(self, name: str, value: float | Tensor | Metric) -> None:
        number = value.compute() if isinstance(value, Metric) else value
        total, count = self.logged.get(name, (0.0, 0))
        self.logged[name] = [total + torch.as_tensor(number, dtype=torch.float64).item(), count + 1]

    def add_acting(self, tally: Tally) -> None:
        self._sum_updates()
        self._window.update(
            [
                ("explore/nongreedy_rate", tally.nongreedy, tally.choices),
                *(("train/episode_return", value, 1) for value in tally.returns),
                ("train/episode_steps", sum(tally.lengths), len(tally.lengths)),
            ]
        )
        if tally.returns:
            self.recent_returns.extend(tally.returns)
            self._whole_run.update(
                [
                    ("train/episodes", 0, len(tally.returns)),
                    ("train/success_rate", sum(tally.successes), len(tally.successes)),
                ]
            )

    def compute(self) -> dict[str, float]:
        """Means over all ranks, which must call this together."""
        self._sum_updates()
        sums = {**self.logged, **self._window.compute(), **self._whole_run.compute()}
        _, episodes = sums.pop("train/episodes", (0, 0))
        means = {name: total / count for name, (total, count) in sums.items()}
        return {"train/episodes": int(episodes), **means}

    def start_window(self) -> None:
        self._window.reset()
        self.logged = {}

    def state_dict(self) -> dict[str, Any]:
        self._sum_updates()
        return {
            "window": self._window.by_name(),
            "whole_run": self._whole_run.by_name(),
            "logged": dict(self.logged),
            "recent_returns": list(self.recent_returns),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for sums, saved in ((self._window, state["window"]), (self._whole_run, state["whole_run"])):
            sums.reset()
            sums.update((name, total, count) for name, (total, count) in saved.items())
        self.logged = dict(state.get("logged", {}))
        self.recent_returns.extend(state["recent_returns"])
