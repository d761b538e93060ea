"""The four ways to explore that section 5.1 compares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vdqn_lightning.tabular.config import BASELINE, ArmsConfig


@dataclass(frozen=True)
class Arm:
    epsilon_start: float
    epsilon_end: float
    sigma_start: float
    c: float
    epsilon_decay_episodes: int

    def epsilons(self, episodes: NDArray[np.int64]) -> NDArray[np.float64]:
        """ε in each of these training episodes, the first of a run being 0."""
        span = self.epsilon_decay_episodes
        left = np.maximum(span - episodes, 0) / max(span, 1)
        return self.epsilon_end + (self.epsilon_start - self.epsilon_end) * left


def make_arm(name: str, explore: ArmsConfig) -> Arm:
    settings = {  # ε at the start, ε at the end, σ₀, c
        BASELINE: (1.0, explore.epsilon_end, 0.0, 0.0),
        "warmup": (1.0, 0.0, 0.0, explore.c_warmup),
        "large_sigma": (0.0, 0.0, explore.sigma_start, explore.c_large_sigma),
        "combined": (1.0, 0.0, explore.sigma_start, explore.c_combined),
    }
    return Arm(*settings[name], explore.epsilon_decay_episodes)
