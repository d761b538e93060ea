"""Curves over time: smoothed, and combined over runs that differ in length or in spacing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vdqn_lightning.results.intervals import mean_interval
from vdqn_lightning.results.logs import Floats, Series

MAX_WINDOW = 10  # The paper's Fig. 8 smooths its 200 evaluations over this many.
MAX_POINTS = 500
_DRAWS = 1000


class Band(NamedTuple):
    """A line with its pointwise 95% interval, which is NaN where there is none. All `[points]`."""

    clock: Floats
    mean: Floats
    low: Floats
    high: Floats


class Curves(NamedTuple):
    """The smoothed runs of one method on one game. A run is NaN beyond its own ends."""

    clock: Floats  # [points]
    values: Floats  # [points, runs]

    def band(self) -> Band:
        return Band(self.clock, *mean_interval(self.values))


def default_window(evaluations: int) -> int:
    """A twentieth of the curve, so that a collapse in a short one stays visible."""
    return min(max(evaluations // 20, 1), MAX_WINDOW)


def smooth(values: Floats, window: int) -> Floats:
    """The mean of the last `window` points up to each point, or of as many as there are."""
    window = min(window, len(values))
    sums = np.convolve(values, np.ones(window))[: len(values)]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)


def align(runs: Sequence[Series], window: int, in_frames: bool) -> Curves:
    clocks = [run.frames if in_frames else run.steps for run in runs]
    clock = _grid(clocks)
    values = [
        np.interp(clock, own, smooth(run.values, window), np.nan, np.nan)
        for own, run in zip(clocks, runs, strict=True)
    ]
    return Curves(clock, np.transpose(values))


def over_games(games: Sequence[Curves]) -> tuple[Band, Band] | None:
    """The mean and the median of the games' means, on the stretch that every game covers.

    Beyond it, a game that dropped out would move both by its absence. The intervals come from
    drawing each game's mean from the t distribution that gives that game's own interval.
    """
    start, end = max(game.clock[0] for game in games), min(game.clock[-1] for game in games)
    clock = _grid([game.clock[(game.clock >= start) & (game.clock <= end)] for game in games])
    if not len(clock):
        return None
    bands = [game.band() for game in games]
    means = np.array([np.interp(clock, band.clock, band.mean) for band in bands]).T
    halves = np.array([np.interp(clock, band.clock, band.high - band.mean) for band in bands]).T
    freedom = [max(game.values.shape[1] - 1, 1) for game in games]
    noise = np.random.default_rng(0).standard_t(freedom, (_DRAWS, len(games)))
    noise /= np.quantile(abs(noise), 0.95, axis=0)

    def band(aggregate: Callable[..., Floats]) -> Band:
        draws = [aggregate(m + h * noise, axis=1) for m, h in zip(means, halves, strict=True)]
        return Band(clock, aggregate(means, axis=1), *np.quantile(draws, [0.025, 0.975], axis=1))

    return band(np.mean), band(np.median)


def _grid(clocks: Sequence[Floats]) -> Floats:
    every = np.unique(np.concatenate(clocks))
    return every[np.linspace(0, len(every) - 1, min(len(every), MAX_POINTS)).round().astype(int)]
