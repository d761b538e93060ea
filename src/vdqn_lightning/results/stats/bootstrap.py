"""Aggregates and their 95% percentile intervals, defined as in Google Research's rliable.

Scores come as one array `[runs]` a game. Games weigh the same, however many runs each has: a run
weighs 1 / (games × its game's runs). A bootstrap resample is then just another set of weights.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vdqn_lightning.results.stats.intervals import Floats

AGGREGATES = ("median", "mean", "iqm")
SUMMARY = [*AGGREGATES, *(f"{a}_{end}" for a in AGGREGATES for end in ("low", "high")), "resampled"]
RESAMPLES = 10_000


class _Draws(NamedTuple):
    """Row 0 is the sample as observed, and each further row a resample."""

    scores: Sequence[Floats]  # a game: [runs]
    shares: list[Floats]  # a game: [rows, runs], or [1, runs] if constant. Each row sums to 1
    picks: NDArray[np.int64]  # [rows, games]: the games drawn
    unit: str  # What is resampled: "runs", "games" or "nothing"

    def over_games(self, by_game: Sequence[Floats]) -> Floats:
        """`[rows, games]`: the values of the games drawn."""
        return np.take_along_axis(np.stack(by_game, axis=1), self.picks, axis=1)

    def weights(self) -> Floats:
        """`[rows, all runs]`. Each row sums to 1."""
        counts = np.zeros(self.picks.shape)
        np.add.at(counts, (np.arange(len(counts))[:, None], self.picks), 1 / len(self.scores))
        return np.hstack([counts[:, [game]] * share for game, share in enumerate(self.shares)])

    def aggregates(self) -> Floats:
        """`[rows, 3]`: the median and mean of the games' means, and the IQM of all runs."""
        means = self.over_games([s @ x for s, x in zip(self.shares, self.scores, strict=True)])
        pooled = np.concatenate(self.scores)
        order = np.argsort(pooled)
        # A whole number of runs is cut from each end, so equal weights give scipy's trim_mean.
        cut = len(pooled) // 4 / len(pooled)
        inside = np.clip(self.weights()[:, order].cumsum(axis=1), cut, 1 - cut)
        iqm = np.diff(inside, axis=1, prepend=cut) @ pooled[order] / (1 - 2 * cut)
        return np.column_stack([np.median(means, axis=1), means.mean(axis=1), iqm])


def summarize(scores: Sequence[Floats]) -> dict[str, Any]:
    """A table's row, with the columns `SUMMARY`."""
    (draws,) = _draw(scores)
    return _row(draws.aggregates(), AGGREGATES, draws.unit)


def compare(scores: Sequence[Floats], baseline: Sequence[Floats]) -> dict[str, Any]:
    """Likewise: the probability of improvement, and the gain in each of the `AGGREGATES`.

    The first is the chance that, on a random game, a run beats a run of the baseline; a tie counts
    half. Both sides hold the same games, in the same order.
    """
    ours, theirs = _draw(scores, baseline)
    chances = []
    for game, (x, y) in enumerate(zip(scores, baseline, strict=True)):
        beats = (np.sign(np.subtract.outer(x, y)) + 1) / 2
        chances.append((ours.shares[game] @ beats * theirs.shares[game]).sum(axis=1))
    columns = [ours.over_games(chances).mean(axis=1), ours.aggregates() - theirs.aggregates()]
    names = ["p_improvement", *(f"{name}_gain" for name in AGGREGATES)]
    return _row(np.column_stack(columns), names, ours.unit)


def profile(scores: Sequence[Floats], thresholds: Floats) -> pd.DataFrame:
    """The band of the share of runs that score above each threshold."""
    (draws,) = _draw(scores)
    return _band(draws.weights() @ (np.concatenate(scores)[:, None] > thresholds), thresholds)


def _draw(*samples: Sequence[Floats]) -> list[_Draws]:
    """Runs are drawn within each game, for each sample apart; games are drawn for all alike."""
    generator, games = np.random.default_rng(0), len(samples[0])
    # Resampling a game's only run would give an interval of no width.
    has_seeds = all(np.mean([len(runs) > 1 for runs in sample]) > 0.5 for sample in samples)
    unit = "runs" if has_seeds else "games" if games > 1 else "nothing"
    picks = np.tile(np.arange(games), (1 if unit == "nothing" else 1 + RESAMPLES, 1))
    if unit == "games":
        picks[1:] = generator.integers(games, size=(RESAMPLES, games))

    def shares(runs: int) -> Floats:
        even = np.full(runs, 1 / runs)
        return np.vstack([even, generator.multinomial(runs, even, RESAMPLES * has_seeds) / runs])

    return [_Draws(own, [shares(len(runs)) for runs in own], picks, unit) for own in samples]


def _band(rows: Floats, index: Any) -> pd.DataFrame:
    low, high = np.percentile(rows[1:], (2.5, 97.5), axis=0) if len(rows) > 1 else (np.nan, np.nan)
    return pd.DataFrame({"mean": rows[0], "low": low, "high": high}, index)


def _row(rows: Floats, names: Sequence[str], unit: str) -> dict[str, Any]:
    band = _band(rows, names)
    ends = {f"{name}_{end}": band[end][name] for name in names for end in ("low", "high")}
    return dict(band["mean"]) | ends | {"resampled": unit}
