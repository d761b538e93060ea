"""Intervals for means over seeds that hold their level with few seeds.

Scores are `[..., runs]`, and the leading axes are independent samples.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from vdqn_lightning.core.clean_splits import ALPHA, certain_share, fewest_seeds

Floats = NDArray[np.float64]

POWER = 0.8
MAX_SEEDS = 1000
_SHUFFLES = 100_000


def half_width(deviation: Any, runs: Any) -> Any:
    """Of the 95% t interval of a mean. It is NaN for one run."""
    return stdtrit(runs - 1, 1 - ALPHA / 2) * deviation / runs**0.5


def difference_interval(
    ours: Floats, theirs: Floats, comparisons: int = 1
) -> tuple[Floats, Floats, Floats]:
    """The difference of the means and the ends of its interval, which are NaN for one run.

    The level is shared among all `comparisons` of a report (Bonferroni's correction). The interval
    is Welch's, widened for two cases in which that is too narrow on bimodal scores.
    """
    n, m = ours.shape[-1], theirs.shape[-1]
    ours, theirs = ours - theirs[..., :1], theirs - theirs[..., :1]  # Equal scores give exactly 0.
    difference = ours.mean(axis=-1) - theirs.mean(axis=-1)
    if min(n, m) < 2:
        return difference, difference * np.nan, difference * np.nan
    tail = ALPHA / 2 / comparisons
    a, b = ours.var(axis=-1, ddof=1) / n, theirs.var(axis=-1, ddof=1) / m
    share = a / np.where(a + b > 0, a + b, 1)
    welch = (
        stdtrit(1 / (share**2 / (n - 1) + (1 - share) ** 2 / (m - 1)), 1 - tail) * (a + b) ** 0.5
    )
    # The method with fewer runs may have missed a mode that the other one shows. Student's interval
    # pools their spreads, and is wider than Welch's only if the numbers of runs differ.
    pooled = (a * n * (n - 1) + b * m * (m - 1)) / (n + m - 2)
    student = stdtrit(n + m - 2, 1 - tail) * np.sqrt(pooled * (1 / n + 1 / m))
    half = np.maximum(welch, student)
    # Each method's runs may all have landed on one mode, so that neither shows any spread.
    least = difference * certain_share(n, m, comparisons)
    return difference, np.minimum(difference - half, least), np.maximum(difference + half, least)


def could_be_chance(ours: Floats, theirs: Floats, comparisons: int) -> bool:
    """Whether runs dealt at random to the two methods differ as much too often for a verdict.

    This permutation test holds its level on solved-or-unsolved scores, where t does not quite. A
    clean split is left to `difference_interval`, since few runs could never pass this test.
    """
    lower, upper = sorted((ours, theirs), key=np.mean)
    if lower.max() < upper.min():
        return False
    pooled = np.tile(np.concatenate([upper, lower]) - lower.min(), (_SHUFFLES, 1))
    sums = np.random.default_rng(0).permuted(pooled, axis=1)[:, : len(upper)].sum(axis=1)
    chance = np.mean(sums >= pooled[0, : len(upper)].sum() * (1 - 1e-12))
    return bool(chance > ALPHA / 2 / comparisons)


def seeds_needed(ours: Floats, theirs: Floats, comparisons: int) -> int | None:
    """The seeds a method that show the difference seen, with chance `POWER`, if it is the true one.

    It is more than the smaller sample has, and None if it is more than `MAX_SEEDS`.
    """
    tail = ALPHA / 2 / comparisons
    seeds = np.arange(
        max(min(len(ours), len(theirs)) + 1, fewest_seeds(comparisons)), MAX_SEEDS + 1
    )
    error = np.sqrt((ours.var(ddof=1) + theirs.var(ddof=1)) / seeds)
    margin = (stdtrit(2 * seeds - 2, 1 - tail) + stdtrit(2 * seeds - 2, POWER)) * error
    enough = seeds[margin < abs(difference_interval(ours, theirs)[0])]
    return int(enough[0]) if len(enough) else None
