"""Curves over time: smoothed, and combined over runs that differ in length or in spacing.

A band has the columns `mean`, `low` and `high` over the clock: a line with its pointwise 95%
interval, which is NaN where there is none.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from vdqn_lightning.results.stats.intervals import half_width

MAX_WINDOW = 10  # The paper's Fig. 8 smooths its 200 evaluations over this many.
MAX_POINTS = 500
_DRAWS = 1000


def band(points: pd.DataFrame, clock: str, column: str, window: int) -> pd.DataFrame:
    """The mean of the runs that reach each point, each smoothed over its last `window` points."""
    runs = [own.dropna() for _, own in points.set_index(clock).groupby("run")[column]]
    values = _aligned([run.rolling(min(window, len(points)), min_periods=1).mean() for run in runs])
    mean, count = values.mean(axis=1), values.count(axis=1)
    half = half_width(values.std(axis=1), count)
    return _thinned(
        pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half, "n": count})
    )


def over_games(games: Sequence[pd.DataFrame], aggregate: Callable[..., Any]) -> pd.DataFrame:
    """The band of the mean or the median of the games' means, on the stretch that all cover.

    Beyond it, a game that dropped out would move the line by its absence. The interval comes from
    drawing each game's mean from the t distribution that gives that game's own interval.
    """
    means = _thinned(_aligned([game["mean"] for game in games]).dropna())
    halves = _aligned([game["high"] - game["mean"] for game in games]).loc[means.index]
    freedom = [max(game["n"].max() - 1, 1) for game in games]
    noise = np.random.default_rng(0).standard_t(freedom, (_DRAWS, len(games)))
    noise /= np.quantile(abs(noise), 0.95, axis=0)
    pairs = zip(means.to_numpy(), halves.to_numpy(), strict=True)
    rows = [
        (aggregate(m), *np.quantile(aggregate(m + h * noise, 1), [0.025, 0.975])) for m, h in pairs
    ]
    return pd.DataFrame(rows, index=means.index, columns=["mean", "low", "high"])


def _aligned(curves: Sequence[pd.Series]) -> pd.DataFrame:
    """A column for each curve, at the points of all. It is NaN beyond its own ends."""
    return pd.concat(curves, axis=1, sort=True).interpolate("index", limit_area="inside")


def _thinned(frame: pd.DataFrame) -> pd.DataFrame:
    rows = np.linspace(0, len(frame) - 1, min(len(frame), MAX_POINTS))
    return frame.iloc[rows.round().astype(int)]
