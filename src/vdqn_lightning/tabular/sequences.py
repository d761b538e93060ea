"""Appendix B: the return sequences of often-visited state-action pairs, and their parts."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from vdqn_lightning.tabular.config import TabularConfig
from vdqn_lightning.tabular.kernel import Floats, Ints, Q
from vdqn_lightning.tabular.learner import Advance, Learner, Stream

CANDIDATES = 100  # "often visited" is being among this many most visited pairs


@dataclass(frozen=True)
class Sequences:
    pairs: Ints  # [count]: cell × actions + action
    raw: Floats  # [count, visits]
    smoothed: Floats

    @property
    def residual(self) -> Floats:
        return self.raw - self.smoothed


def record_sequences(config: TabularConfig, advance: Advance) -> Sequences:
    """Play run 0 of the last arm twice more: to count the visits, then to record a few pairs.

    That is cheaper than keeping the returns of every pair until the counts are known.
    """
    arm, wanted = config.arms[-1], config.sequences
    learner = Learner(config, arm, run=0)
    visits = np.zeros(learner.table[:, Q].size, dtype=np.int64)
    for stretch in learner.train_until(config.train.episodes):
        np.add.at(visits, stretch.pairs, 1)
        advance(stretch.episodes)

    often = np.argsort(-visits, kind="stable")[: min(CANDIDATES, np.count_nonzero(visits))]
    pairs = np.sort(learner.generator(Stream.SEQUENCES).permutation(often)[: wanted.count])
    length = min(wanted.visits, visits[pairs].min())

    returns: dict[int, list[float]] = {pair: [] for pair in pairs}
    learner = Learner(config, arm, run=0)
    for stretch in learner.train_until(config.train.episodes):
        for pair, sequence in returns.items():
            sequence.extend(stretch.targets[stretch.pairs == pair][: length - len(sequence)])
        advance(stretch.episodes)
        if all(len(sequence) == length for sequence in returns.values()):
            break
    advance(config.train.episodes - learner.episodes)

    raw = np.array(list(returns.values()))
    return Sequences(pairs, raw, gaussian_filter1d(raw, wanted.smoothing_visits, mode="reflect"))
