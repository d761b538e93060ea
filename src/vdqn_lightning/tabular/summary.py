"""The table printed at the end: each arm's mean return and its gain over the baseline."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from vdqn_lightning.tabular.config import BASELINE
from vdqn_lightning.tabular.curves import Curves

FINAL_EVALUATIONS = 10


def half_width(*samples: NDArray[np.float64]) -> float:
    """Half the 95% t interval of one sample's mean, or (Welch's) of the difference of two."""
    if min(map(len, samples)) < 2:
        return math.nan
    squared_errors = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    total = squared_errors.sum()
    if total == 0:
        return 0.0
    freedom = total**2 / (squared_errors**2 / [len(sample) - 1 for sample in samples]).sum()
    return float(stdtrit(freedom, 0.975) * math.sqrt(total))


def summarize(curves: Curves) -> str:
    final = min(FINAL_EVALUATIONS, len(curves.episodes))
    rows = [["arm", "eval ε", "all evaluations", "gain", f"last {final}", "gain"]]
    for column, epsilon in enumerate(curves.epsilons):
        for arm in curves.returns:
            row = [arm, f"{epsilon:g}"]
            for first in (0, -final):
                means = {
                    name: returns[:, first:, column].mean(axis=1)
                    for name, returns in curves.returns.items()
                }
                row += [_with_interval(f"{means[arm].mean():.0f}", means[arm]), _gain(means, arm)]
            rows.append(row)
    lines = [f"{row[0]:15}{row[1]:>7}" + "".join(f"{x:>17}" for x in row[2:]) for row in rows]
    caption = f"Mean return and its gain over {BASELINE}, ± half a 95% interval over runs:"
    return "\n".join([caption, *map(str.rstrip, lines)])


def _gain(means: dict[str, NDArray[np.float64]], arm: str) -> str:
    if arm == BASELINE or BASELINE not in means:
        return ""
    return _with_interval(
        f"{means[arm].mean() - means[BASELINE].mean():+z.0f}", means[arm], means[BASELINE]
    )


def _with_interval(value: str, *samples: NDArray[np.float64]) -> str:
    half = half_width(*samples)
    return value if math.isnan(half) else f"{value} ± {half:.0f}"
