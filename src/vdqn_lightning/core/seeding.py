"""Independent random streams, all derived from a run's one seed."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    """What a stream is for. Renumbering changes the results of every seed."""

    NETWORK = 0
    ENVIRONMENT = 1
    EXPLORATION = 2
    REPLAY = 3
    EVALUATION = 4
    GLOBAL = 5
    TABULAR = 6
    NOISE = 7
    BONUS = 8
    MASKS = 9


def generator(seed: int, purpose: Purpose, *index: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence([seed, purpose, *index]))


def derive_seed(seed: int, purpose: Purpose, *index: int) -> int:
    """A 32-bit seed, for a library that takes no generator."""
    return int(np.random.SeedSequence([seed, purpose, *index]).generate_state(1)[0])
