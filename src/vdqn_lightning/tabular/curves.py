"""Learning curves: as `curves.csv`, and as the table of mean returns and gains."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from vdqn_lightning.tabular.config import BASELINE
from vdqn_lightning.tabular.kernel import Floats

FINAL_EVALUATIONS = 10


@dataclass(frozen=True)
class Curves:
    episodes: list[int]  # training episodes before each evaluation
    epsilons: tuple[float, ...]
    returns: dict[str, Floats]  # by arm: [runs, evaluations, epsilons]

    def to_csv(self) -> str:
        lines = ["arm,run,episode,eval_epsilon,return_mean"]
        for arm, returns in self.returns.items():
            keys = itertools.product(range(len(returns)), self.episodes, self.epsilons)
            for (run, episode, epsilon), value in zip(keys, returns.flat, strict=True):
                lines.append(f"{arm},{run},{episode},{epsilon},{value}")
        return "\n".join(lines) + "\n"


def summarize(curves: Curves) -> str:
    final = min(FINAL_EVALUATIONS, len(curves.episodes))
    rows = [["arm", "eval ε", "all evaluations", "gain", f"last {final}", "gain"]]
    for column, epsilon in enumerate(curves.epsilons):
        for arm in curves.returns:
            rows.append(row := [arm, f"{epsilon:g}"])
            for first in (0, -final):
                means = {a: r[:, first:, column].mean(axis=1) for a, r in curves.returns.items()}
                own, base = means[arm], means.get(BASELINE, means[arm])
                gain = f"{own.mean() - base.mean():+z.0f}{_interval(own, base)}"
                row += [f"{own.mean():.0f}{_interval(own)}", "" if own is base else gain]
    lines = [f"{row[0]:15}{row[1]:>7}" + "".join(f"{x:>17}" for x in row[2:]) for row in rows]
    caption = f"Mean return and its gain over {BASELINE}, ± half a 95% interval over runs:"
    return "\n".join([caption, *map(str.rstrip, lines)])


def _interval(*samples: Floats) -> str:
    """Half the 95% t interval of one sample's mean, or (Welch's) of the difference of two."""
    if (runs := len(samples[0])) == 1:
        return ""
    variances = np.var(samples, axis=1, ddof=1) / runs  # of the means
    if (total := variances.sum()) == 0:
        return " ± 0"
    freedom = (runs - 1) * total**2 / (variances**2).sum()
    return f" ± {stdtrit(freedom, 0.975) * np.sqrt(total):.0f}"
