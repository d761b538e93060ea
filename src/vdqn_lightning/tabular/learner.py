"""One run of one arm: its table, its random streams, and the calls into compiled code."""

import math
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.tabular import kernel
from vdqn_lightning.tabular.cartpole import ACTIONS, Grid
from vdqn_lightning.tabular.config import ARMS, BASELINE, TabularConfig

# Compiled code cannot be interrupted, so it comes back after at most this many training steps.
STRETCH_STEPS = 100_000
# A job calls this after each stretch, with its episodes. It raises if the job is to end.
Advance = Callable[[int], None]


class Stream(IntEnum):
    TRAINING = 0
    EVALUATION = 1
    SEQUENCES = 2


class Stretch(NamedTuple):
    """Some whole episodes of training. The next stretch writes over the arrays."""

    episodes: int
    pairs: kernel.Ints  # [steps]: cell × actions + action
    targets: kernel.Floats  # [steps]: the return G that updated the pair


class Learner:
    """What it learns depends on the seed, the arm and the run's number, and on no other run."""

    def __init__(self, config: TabularConfig, arm: str, run: int) -> None:
        env, explore = config.env, config.explore
        self._seed, self._identity = config.seed, (ARMS.index(arm), run)
        self._first_epsilon, self._last_epsilon, sigma_start, c = {  # the arms of section 5.1
            BASELINE: (1.0, explore.epsilon_end, 0.0, 0.0),
            "warmup": (1.0, 0.0, 0.0, explore.c_warmup),
            "large_sigma": (0.0, 0.0, explore.sigma_start, explore.c_large_sigma),
            "combined": (1.0, 0.0, explore.sigma_start, explore.c_combined),
        }[arm]
        self._decay_episodes = explore.epsilon_decay_episodes
        self._rules = kernel.Rules(
            grid=Grid.of(env),
            max_episode_steps=env.max_episode_steps,
            time_limit_is_terminal=env.time_limit == "terminal",
            alpha=config.train.alpha,
            gamma=config.train.gamma,
            c=c,
        )
        self._rng = self.generator(Stream.TRAINING)
        self._pairs = np.empty(max(STRETCH_STEPS, env.max_episode_steps), dtype=np.int64)
        self._targets = np.empty(len(self._pairs))
        self.episodes = 0
        self.table = np.zeros((math.prod(env.bins), 2, ACTIONS))
        self.table[:, kernel.SIGMA] = sigma_start

    def generator(self, stream: Stream, index: int = 0) -> np.random.Generator:
        return generator(self._seed, Purpose.TABULAR, *self._identity, stream, index)

    def train_until(self, episodes: int) -> Iterator[Stretch]:
        """Train, stretch by stretch, until `episodes` have been played in all."""
        while self.episodes < episodes:
            count = min(episodes - self.episodes, len(self._pairs) // self._rules.max_episode_steps)
            left = np.maximum(self._decay_episodes - self.episodes - np.arange(count), 0)
            share = left / max(self._decay_episodes, 1)
            epsilons = self._last_epsilon + (self._first_epsilon - self._last_epsilon) * share
            steps = kernel.train(
                self.table, self._rules, epsilons, self._rng, self._pairs, self._targets
            )
            self.episodes += count
            yield Stretch(count, self._pairs[:steps], self._targets[:steps])

    def evaluate(self, episodes: int, epsilon: float) -> float:
        """The mean return by Q alone. It does not depend on the evaluations before it."""
        rng = self.generator(Stream.EVALUATION, self.episodes)
        return float(kernel.evaluate(self.table, self._rules, episodes, epsilon, rng))
