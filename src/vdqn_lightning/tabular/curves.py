"""Learning curves: measuring one, and writing them all as `curves.csv`."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vdqn_lightning.tabular.config import TabularConfig
from vdqn_lightning.tabular.learner import Learner
from vdqn_lightning.tabular.pool import Advance


@dataclass(frozen=True)
class Curves:
    episodes: list[int]  # training episodes before each evaluation
    epsilons: tuple[float, ...]
    returns: dict[str, NDArray[np.float64]]  # by arm: [runs, evaluations, epsilons]

    def to_csv(self) -> str:
        lines = ["arm,run,episode,eval_epsilon,return_mean"]
        for arm, returns in self.returns.items():
            places = itertools.product(range(len(returns)), self.episodes, self.epsilons)
            for (run, episode, epsilon), value in zip(places, returns.flat, strict=True):
                lines.append(f"{arm},{run},{episode},{epsilon},{value}")
        return "\n".join(lines) + "\n"


def measure_curve(
    config: TabularConfig, arm: str, run: int, advance: Advance
) -> tuple[NDArray[np.float64], int]:
    """Train one run. Gives its mean returns [evaluations, epsilons] and its training steps."""
    learner = Learner(config, arm, run)
    returns, steps = [], 0
    for episodes in config.evaluated_after:
        for stretch in learner.train_until(episodes):
            steps += len(stretch.pairs)
            advance(stretch.episodes)
        returns.append([learner.evaluate(config.eval.episodes, e) for e in config.eval.epsilons])
    return np.array(returns), steps
