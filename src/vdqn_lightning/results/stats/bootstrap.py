"""Aggregates and their intervals, defined as in Google Research's rliable.

Scores come as one array `[runs]` a game. Games weigh the same, however many runs each has: a run
weighs 1 / (games × its game's runs). A bootstrap resample is then just another set of weights.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vdqn_lightning.results.stats.intervals import Floats

AGGREGATES = ("median", "mean", "iqm")
RESAMPLES = 10_000
_PERCENTILES = (2.5, 97.5)

Scores = Sequence[ArrayLike]


class Estimate(NamedTuple):
    """Values `[statistics]` with their 95% percentile intervals, NaN where there are none."""

    value: Floats
    low: Floats
    high: Floats
    resampled: str  # "runs", "games" or "nothing"

    @property
    def cells(self) -> list[Any]:
        """In the order of `column_names`."""
        return [*self.value, *np.column_stack([self.low, self.high]).flat, self.resampled]


def column_names(names: Sequence[str]) -> list[str]:
    return [*names, *(f"{name}_{end}" for name in names for end in ("low", "high")), "resampled"]


class _Draws(NamedTuple):
    """Row 0 is the sample as observed, and each further row a resample."""

    scores: list[Floats]  # a game: [runs]
    shares: list[Floats]  # a game: [rows, runs], or [1, runs] if constant. Each row sums to 1
    picks: NDArray[np.int64]  # [rows, games]: the games drawn

    def over_games(self, by_game: Sequence[Floats]) -> Floats:
        """`[rows, games]`: the values of the games drawn."""
        values = np.broadcast_to(np.stack(by_game, axis=1), self.picks.shape)
        return np.take_along_axis(values, self.picks, axis=1)

    def weights(self) -> Floats:
        """`[rows, all runs]`. Each row sums to 1."""
        counts = np.zeros(self.picks.shape)
        np.add.at(counts, (np.arange(len(counts))[:, None], self.picks), 1 / len(self.scores))
        return np.hstack([counts[:, [game]] * share for game, share in enumerate(self.shares)])


def aggregate(scores: Scores) -> Floats:
    """The `AGGREGATES`, without intervals."""
    (draws,) = _draw([scores], "nothing")
    return _aggregates(draws)[0]


def summarize(scores: Scores) -> Estimate:
    """The median and the mean of the games' means, and the interquartile mean of all runs."""
    unit = _unit(scores)
    (draws,) = _draw([scores], unit)
    return _estimate(_aggregates(draws), unit)


def compare(scores: Scores, baseline: Scores) -> Estimate:
    """The probability of improvement, then the gain in each of the `AGGREGATES`.

    The first is the chance that, on a random game, a run beats a run of the baseline; a tie counts
    half. Both sides hold the same games, in the same order.
    """
    unit = _unit(scores, baseline)
    ours, theirs = _draw([scores, baseline], unit)
    chances = []
    for game, (x, y) in enumerate(zip(ours.scores, theirs.scores, strict=True)):
        beats = (np.sign(x[:, None] - y) + 1) / 2
        chances.append((ours.shares[game] @ beats * theirs.shares[game]).sum(axis=1))
    probability = ours.over_games(chances).mean(axis=1)
    return _estimate(np.column_stack([probability, _aggregates(ours) - _aggregates(theirs)]), unit)


def profile(scores: Scores, thresholds: Floats) -> Estimate:
    """The performance profile: the share of runs that score above each threshold."""
    unit = _unit(scores)
    (draws,) = _draw([scores], unit)
    above = np.concatenate(draws.scores)[:, None] > thresholds
    return _estimate(draws.weights() @ above, unit)


def _unit(*samples: Scores) -> str:
    """What to resample. Resampling a game's only run would give an interval of no width."""
    if all(np.mean([np.size(runs) > 1 for runs in sample]) > 0.5 for sample in samples):
        return "runs"
    return "games" if len(samples[0]) > 1 else "nothing"


def _draw(samples: Sequence[Scores], unit: str) -> list[_Draws]:
    """Runs are drawn within each game, for each sample apart; games are drawn for all alike."""
    generator = np.random.default_rng(0)
    games = len(samples[0])
    picks = np.tile(np.arange(games), (1 if unit == "nothing" else 1 + RESAMPLES, 1))
    if unit == "games":
        picks[1:] = generator.integers(games, size=(RESAMPLES, games))

    def shares(runs: int) -> Floats:
        even = np.full(runs, 1 / runs)
        if unit != "runs":
            return even[None]
        return np.vstack([even, generator.multinomial(runs, even, size=RESAMPLES) / runs])

    arrays = [[np.asarray(runs, dtype=float) for runs in sample] for sample in samples]
    return [_Draws(scores, [shares(len(runs)) for runs in scores], picks) for scores in arrays]


def _aggregates(draws: _Draws) -> Floats:
    """`[rows, 3]`."""
    means = draws.over_games([s @ x for s, x in zip(draws.shares, draws.scores, strict=True)])
    pooled = np.concatenate(draws.scores)
    order = np.argsort(pooled)
    # A whole number of runs is cut from each end, so equal weights give scipy's trim_mean(0.25).
    cut = len(pooled) // 4 / len(pooled)
    inside = np.clip(draws.weights()[:, order].cumsum(axis=1), cut, 1 - cut)
    iqm = np.diff(inside, axis=1, prepend=cut) @ pooled[order] / (1 - 2 * cut)
    return np.column_stack([np.median(means, axis=1), means.mean(axis=1), iqm])


def _estimate(rows: Floats, unit: str) -> Estimate:
    if unit == "nothing":
        low = high = np.full_like(rows[0], np.nan)
    else:
        low, high = np.percentile(rows[1:], _PERCENTILES, axis=0)
    return Estimate(rows[0], low, high, unit)
