"""Appendix B: the return sequences of often-visited state-action pairs, and their parts."""

from dataclasses import dataclass
from threading import Event

import numpy as np
from scipy.ndimage import gaussian_filter1d

from vdqn_lightning.tabular.config import TabularConfig
from vdqn_lightning.tabular.kernel import Floats, Ints, Q
from vdqn_lightning.tabular.learner import SEQUENCES, Learner

CANDIDATES = 100  # "often visited" is being among this many most visited pairs


@dataclass(frozen=True)
class Sequences:
    pairs: Ints  # [count]: cell × actions + action
    raw: Floats  # [count, visits]
    smoothed: Floats

    @property
    def residual(self) -> Floats:
        return self.raw - self.smoothed


def record_sequences(config: TabularConfig, stop: Event) -> Sequences:
    """Play run 0 of the last arm twice more: to count the visits, then to record a few pairs.

    That is cheaper than keeping the returns of every pair until the counts are known.
    """
    arm, wanted = config.arms[-1], config.sequences
    learner = Learner(config, arm, 0, stop)
    visits = np.zeros(learner.table[:, Q].size, dtype=np.int64)
    for visited, _ in learner.train_until(config.train.episodes):
        np.add.at(visits, visited, 1)

    often = np.argsort(-visits, kind="stable")[: min(CANDIDATES, np.count_nonzero(visits))]
    pairs = np.sort(learner.generator(SEQUENCES).permutation(often)[: wanted.count])
    length = min(wanted.visits, visits[pairs].min())

    returns: dict[int, list[float]] = {pair: [] for pair in pairs}
    for visited, targets in Learner(config, arm, 0, stop).train_until(config.train.episodes):
        for pair, sequence in returns.items():
            sequence.extend(targets[visited == pair][: length - len(sequence)])
    raw = np.array(list(returns.values()))
    return Sequences(pairs, raw, gaussian_filter1d(raw, wanted.smoothing_visits, mode="reflect"))
