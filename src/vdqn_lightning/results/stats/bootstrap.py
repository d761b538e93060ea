"""Aggregates as Google Research's rliable defines them, with 95% bootstrap intervals.

Scores come as one array `[runs]` a game. Games weigh the same, however many runs each has: a run
weighs 1 / (games × its game's runs). A bootstrap resample is then just another set of weights.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from vdqn_lightning.results.stats.intervals import Floats

AGGREGATES = ("median", "mean", "iqm")
SUMMARY = [*AGGREGATES, *(f"{a}_{end}" for a in AGGREGATES for end in ("low", "high")), "resampled"]
RESAMPLES = 10_000
# Fewer degrees of freedom give no interval: so few scores may all have missed a common outcome.
MIN_FREEDOM = 6
_TINY = 1e-100


class _Draws(NamedTuple):
    """Row 0 is the sample as observed, and each further row a resample."""

    scores: Sequence[Floats]  # a game: [runs]
    shares: list[Floats]  # a game: [rows, runs], or [1, runs] if constant. Each row sums to 1
    picks: NDArray[np.int64]  # [rows, games]: the games drawn
    unit: str  # What is resampled: "runs", "games" or "nothing"

    def over_games(self, by_game: Sequence[Floats]) -> Floats:
        """`[rows, games]`: the values of the games drawn."""
        return np.take_along_axis(np.stack(by_game, axis=1), self.picks, axis=1)

    def means(self) -> list[Floats]:
        """A game: `[rows]`."""
        return [share @ runs for share, runs in zip(self.shares, self.scores, strict=True)]

    def weights(self) -> Floats:
        """`[rows, all runs]`. Each row sums to 1."""
        counts = np.zeros(self.picks.shape)
        np.add.at(counts, (np.arange(len(counts))[:, None], self.picks), 1 / len(self.scores))
        return np.hstack([counts[:, [game]] * share for game, share in enumerate(self.shares)])

    def aggregates(self) -> Floats:
        """`[rows, 3]`: the median and mean of the games' means, and the IQM of all runs."""
        means = self.over_games(self.means())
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
    return _row(draws.aggregates(), AGGREGATES, [draws])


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
    row = _row(np.column_stack(columns), names, [ours, theirs])
    low, high = np.clip([row["p_improvement_low"], row["p_improvement_high"]], 0, 1)
    if np.isclose(low, high):  # Every resample of a clean split is one too, so none shows doubt.
        low = high = np.nan
    return row | {"p_improvement_low": low, "p_improvement_high": high}


def profile(scores: Sequence[Floats], thresholds: Floats) -> pd.DataFrame:
    """The band of the share of runs that score above each threshold."""
    (draws,) = _draw(scores)
    shares = draws.weights() @ (np.concatenate(scores)[:, None] > thresholds)
    return _band(shares, thresholds, [draws]).clip(0, 1)


def _draw(*samples: Sequence[Floats]) -> list[_Draws]:
    """Runs are drawn within each game, for each sample apart; games are drawn for all alike."""
    generator, games = np.random.default_rng(0), len(samples[0])
    # Resampling a game's only run would leave out that game's spread.
    has_seeds = all(len(runs) > 1 for sample in samples for runs in sample)
    sizes = [[len(runs) for runs in sample] for sample in samples] if has_seeds else [[games]]
    freedom = min(sum(own) - len(own) for own in sizes)
    unit = "nothing" if freedom < MIN_FREEDOM else "runs" if has_seeds else "games"
    picks = np.tile(np.arange(games), (1 if unit == "nothing" else 1 + RESAMPLES, 1))
    if unit == "games":
        picks[1:] = generator.integers(games, size=(RESAMPLES, games))

    def shares(runs: int) -> Floats:
        even = np.full(runs, 1 / runs)
        resamples = RESAMPLES if unit == "runs" else 0
        return np.vstack([even, generator.multinomial(runs, even, resamples) / runs])

    return [_Draws(own, [shares(len(runs)) for runs in own], picks, unit) for own in samples]


def _band(rows: Floats, index: Any, samples: Sequence[_Draws]) -> pd.DataFrame:
    """On each side of the estimate, the wider of the percentile and the normal interval, widened.

    The normal one measures from the estimate, and so takes in a median's bias.
    """
    estimate, errors = rows[0], rows[1:] - rows[0]
    if not len(errors):
        return pd.DataFrame({"mean": estimate, "low": np.nan, "high": np.nan}, index)
    normal = ndtri(0.975) * np.sqrt(np.mean(errors**2, axis=0))
    lowest, highest = np.percentile(errors, (2.5, 97.5), axis=0)
    widening = _widening(errors, samples)
    low = estimate - widening * np.maximum(-lowest, normal)
    high = estimate + widening * np.maximum(highest, normal)
    return pd.DataFrame({"mean": estimate, "low": low, "high": high}, index)


def _widening(errors: Floats, samples: Sequence[_Draws]) -> Floats:
    """`[statistics]`: the factor that makes a mean's bootstrap interval its t interval.

    Resamples of n scores have only (n − 1) / n of their variance, and treat it as known. The
    degrees of freedom are Satterthwaite's, from each game's part in the statistic's variance.
    """
    if samples[0].unit == "games":
        sizes, parts = np.array([len(samples[0].scores)]), np.ones((1, 1))
    else:
        sizes = np.array([len(runs) for sample in samples for runs in sample.scores])
        means = np.column_stack([game[1:] for sample in samples for game in sample.means()])
        means -= means.mean(axis=0)
        parts = (errors.T @ means) ** 2 / (np.sum(means**2, axis=0) + _TINY) + _TINY
    unbiased = parts * sizes / (sizes - 1)  # [statistics, games]
    freedom = unbiased.sum(axis=1) ** 2 / np.sum(unbiased**2 / (sizes - 1), axis=1)
    scale = np.sqrt(unbiased.sum(axis=1) / parts.sum(axis=1))
    return np.asarray(scale * stdtrit(freedom, 0.975) / ndtri(0.975))


def _row(rows: Floats, names: Sequence[str], samples: Sequence[_Draws]) -> dict[str, Any]:
    band = _band(rows, names, samples)
    ends = {f"{name}_{end}": band[end][name] for name in names for end in ("low", "high")}
    return dict(band["mean"]) | ends | {"resampled": samples[0].unit}
