"""Curves over time: smoothed, and combined over runs that differ in length or in spacing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vdqn_lightning.results.logs import Floats, Series

WINDOW = 10  # The paper's Fig. 8 smooths over this many points.
MAX_POINTS = 500


class Band(NamedTuple):
    """The mean, least and greatest of the runs that reach each frame. Each field is `[points]`."""

    frames: Floats
    mean: Floats
    low: Floats
    high: Floats


def smooth(values: Floats) -> Floats:
    """The mean of each point and the nine before it, or as many as there are."""
    sums = np.convolve(values, np.ones(WINDOW))[: len(values)]
    return sums / np.minimum(np.arange(1, len(values) + 1), WINDOW)


def over_runs(runs: Sequence[Series]) -> Band:
    """Smooth each run, and combine them. No run is extended past its own ends."""
    frames = _grid([run.frames for run in runs])
    values = np.array(
        [np.interp(frames, run.frames, smooth(run.values), np.nan, np.nan) for run in runs]
    )
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    return Band(frames, np.nanmean(values, axis=0), low, high)


def over_games(games: Sequence[Band]) -> tuple[Floats, Floats]:
    """Frames `[points]` and means `[games, points]`, on the stretch that every game covers.

    Beyond it, a game that dropped out would move the mean and the median by its absence.
    """
    start, end = max(game.frames[0] for game in games), min(game.frames[-1] for game in games)
    frames = _grid([game.frames[(game.frames >= start) & (game.frames <= end)] for game in games])
    return frames, np.array([np.interp(frames, game.frames, game.mean) for game in games])


def _grid(frames: Sequence[Floats]) -> Floats:
    every = np.unique(np.concatenate(frames))
    return every[np.linspace(0, len(every) - 1, min(len(every), MAX_POINTS)).round().astype(int)]
