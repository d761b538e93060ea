"""Playing whole episodes with a network that does not learn from them."""

import statistics
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from vdqn_lightning.agents.learner import Policy
from vdqn_lightning.config.schema import Config, EvalConfig
from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.envs.atari_worker import RemoteAtari
from vdqn_lightning.envs.base import Step
from vdqn_lightning.envs.environment import (
    Environment,
    action_masks,
    observations_of,
    step_together,
)
from vdqn_lightning.envs.factory import evaluation_envs
from vdqn_lightning.system.ranks import Ranks

_ROUND_STEPS = 16  # of each environment, between two exchanges among the ranks


@dataclass(frozen=True)
class Scores:
    """What `evaluate` returns: the unclipped `returns` and the `lengths` of its whole episodes,
    with their `return_mean` and `return_std`.
    """

    returns: list[float]
    lengths: list[int]

    @property
    def return_mean(self) -> float:
        return statistics.fmean(self.returns)

    @property
    def return_std(self) -> float:
        return statistics.pstdev(self.returns)


class _EnvSlot:
    """One environment, which plays every `stride`-th episode from its own number on."""

    def __init__(self, env: Environment, first: int, stride: int, key: tuple[int, int]) -> None:
        self.env = env
        self.episode = first - stride
        self._stride = stride
        self._key = key
        self.begin_next()

    def begin_next(self) -> None:
        self.episode += self._stride
        seed, evaluation = self._key
        self.rng = generator(seed, Purpose.EVALUATION, evaluation, self.episode)
        self.env.reset(int(self.rng.integers(2**32)))


class _EpisodeCounter:
    """Decides which episodes count: 0…k, in their own order, whichever finished first.

    Counting the first to finish would favour short episodes.
    """

    def __init__(self, config: EvalConfig) -> None:
        self._config = config
        self.scores = Scores([], [])
        self.steps = 0
        self.is_complete = False
        self._pending: dict[int, tuple[int, float | None]] = {}

    def add(self, reports: dict[int, tuple[int, float | None]]) -> None:
        """For each episode, its steps so far and, once it has ended, its return."""
        self._pending |= reports
        while not self.is_complete and (episode := len(self.scores.returns)) in self._pending:
            steps, episode_return = self._pending[episode]
            if not self._config.episodes and episode and self.steps + steps > self._config.steps:
                self.is_complete = True
            elif episode_return is None:
                return
            else:
                del self._pending[episode]
                self.scores.returns.append(episode_return)
                self.scores.lengths.append(steps)
                self.steps += steps
                self.is_complete = episode + 1 == self._config.episodes

    def first_uncounted(self) -> float:
        """The first episode that is already known not to count."""
        if self._config.episodes:
            return self._config.episodes
        steps = self.steps
        for episode in sorted(self._pending):
            steps += self._pending[episode][0]
            if episode and steps > self._config.steps:
                return episode
        return np.inf

    def progress(self) -> float:
        if self._config.episodes:
            return len(self.scores.returns) / self._config.episodes
        played = self.steps + sum(steps for steps, _ in self._pending.values())
        return min(played / self._config.steps, 1.0)


def _have_workers(envs: Sequence[Environment]) -> bool:
    return any(isinstance(env.simulator, RemoteAtari) for env in envs)


def _play_round(
    policy: Policy, groups: list[list[_EnvSlot]], config: EvalConfig, first_uncounted: float
) -> Iterator[tuple[_EnvSlot, Step]]:
    """The network chooses for one group while the workers play another's step."""

    def start(group: list[_EnvSlot]) -> Iterator[tuple[_EnvSlot, Step]]:
        if not (playing := [slot for slot in group if slot.episode < first_uncounted]):
            return iter(())
        envs, rngs = [slot.env for slot in playing], [slot.rng for slot in playing]
        actions = policy.evaluation_actions(observations_of(envs), action_masks(envs), config, rngs)
        return zip(playing, step_together(envs, actions), strict=True)

    under_way = deque(map(start, groups))
    for group in groups * (_ROUND_STEPS - 1):
        yield from under_way.popleft()
        under_way.append(start(group))
    for steps in under_way:
        yield from steps


@contextmanager
def opened_envs(config: Config, count: int, render: bool = False) -> Iterator[list[Environment]]:
    """Where they have workers, torch gives up its other threads, which spin as they wait."""
    threads = torch.get_num_threads()
    with ExitStack() as stack:
        envs = evaluation_envs(config, count, cores=threads, render=render)
        for env in envs:
            stack.enter_context(closing(env))
        if _have_workers(envs):
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)
        yield envs


def play_evaluation(
    policy: Policy,
    envs: Sequence[Environment],
    config: EvalConfig,
    *,
    seed: int,
    evaluation: int,
    ranks: Ranks = Ranks(),  # noqa: B008 - frozen
    on_progress: Callable[[float], None] = lambda fraction: None,
    on_step: Callable[[Environment, int], None] = lambda env, episode: None,
) -> Scores:
    """Play on this rank's `envs`. Episode i depends on (seed, evaluation, i) alone.

    Every rank returns the same scores, and calls `on_progress` equally often.
    """
    stride = len(envs) * ranks.size
    numbered = zip(envs, ranks.share(stride), strict=True)
    slots = [_EnvSlot(env, first, stride, (seed, evaluation)) for env, first in numbered]
    half = len(slots) // 2
    groups = [slots[half:], slots[:half]] if _have_workers(envs) else [slots]
    counter = _EpisodeCounter(config)
    while not counter.is_complete:
        reports: dict[int, tuple[int, float | None]] = {}
        for slot, step in _play_round(policy, groups, config, counter.first_uncounted()):
            env = slot.env
            on_step(env, slot.episode)
            ended = step.terminated or step.truncated
            reports[slot.episode] = (env.episode_steps, env.episode_return if ended else None)
            if ended:
                slot.begin_next()
        for theirs in ranks.gather(reports):
            counter.add(theirs)
        on_progress(counter.progress())
    return counter.scores
