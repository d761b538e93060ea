"""One run of one arm: its table, its random streams, and the calls into compiled code."""

import math
from collections.abc import Iterator
from concurrent.futures import CancelledError
from threading import Event

import numpy as np

from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.tabular import kernel
from vdqn_lightning.tabular.cartpole import ACTIONS, Grid
from vdqn_lightning.tabular.config import ARMS, BASELINE, TabularConfig

# Compiled code cannot be interrupted, so it comes back after at most this many training steps.
STRETCH_STEPS = 100_000
TRAINING, EVALUATION, SEQUENCES = range(3)  # a run's random streams


class Learner:
    """What it learns depends on the seed, the arm and the run's number, and on no other run."""

    def __init__(self, config: TabularConfig, arm: str, run: int, stop: Event) -> None:
        env, explore = config.env, config.explore
        self._seed, self._identity, self._stop = config.seed, (ARMS.index(arm), run), stop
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
        self._rng = self.generator(TRAINING)
        self.episodes = 0
        self.table = np.zeros((math.prod(env.bins), 2, ACTIONS))
        self.table[:, kernel.SIGMA] = sigma_start

    def generator(self, stream: int, index: int = 0) -> np.random.Generator:
        return generator(self._seed, Purpose.TABULAR, *self._identity, stream, index)

    def train_until(self, episodes: int) -> Iterator[tuple[kernel.Ints, kernel.Floats]]:
        """Train until `episodes` have been played in all, and yield what `kernel.train` gives."""
        while self.episodes < episodes:
            if self._stop.is_set():
                raise CancelledError
            count = min(episodes - self.episodes, STRETCH_STEPS // self._rules.max_episode_steps)
            left = np.maximum(self._decay_episodes - self.episodes - np.arange(count), 0)
            share = left / max(self._decay_episodes, 1)
            epsilons = self._last_epsilon + (self._first_epsilon - self._last_epsilon) * share
            self.episodes += count
            yield kernel.train(self.table, self._rules, epsilons, self._rng)

    def evaluate(self, episodes: int, epsilon: float) -> float:
        """The mean return by Q alone. It does not depend on the evaluations before it."""
        rng = self.generator(EVALUATION, self.episodes)
        return float(kernel.evaluate(self.table, self._rules, episodes, epsilon, rng))


def measure_curve(
    config: TabularConfig, arm: str, run: int, stop: Event
) -> tuple[list[list[float]], int]:
    """Train one run. Gives its mean returns [evaluations, epsilons] and its training steps."""
    learner = Learner(config, arm, run, stop)
    returns, steps = [], 0
    for episodes in config.evaluated_after:
        steps += sum(len(pairs) for pairs, _ in learner.train_until(episodes))
        returns.append([learner.evaluate(config.eval.episodes, e) for e in config.eval.epsilons])
    return returns, steps
