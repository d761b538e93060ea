"""Playing whole episodes with a network that does not learn from them."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from vdqn_lightning.agents.learner import Policy
from vdqn_lightning.config.schema import Config, EvalConfig
from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.batch import EnvBatch, Steps
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.envs.factory import evaluation_envs
from vdqn_lightning.envs.repeatability import seed_fixes_episode
from vdqn_lightning.system.ranks import Ranks

_ROUND_STEPS = 16  # of each environment, between two exchanges among the ranks


@dataclass(frozen=True)
class Scores:
    """What `evaluate` returns: the unclipped `returns` and the `lengths` of its whole episodes,
    with their `return_mean` and `return_std`. `info_means` has the mean of each of
    `log.info_keys`, and `success_rate` where the environment reports success.
    """

    returns: list[float]
    lengths: list[int]
    outcomes: list[dict[str, float]] = field(default_factory=list, repr=False)

    @property
    def return_mean(self) -> float:
        return statistics.fmean(self.returns)

    @property
    def return_std(self) -> float:
        return statistics.pstdev(self.returns)

    @property
    def info_means(self) -> dict[str, float]:
        names = sorted({name for outcome in self.outcomes for name in outcome})
        # An episode that says nothing of success, where others do, has failed.
        outcomes = [{"success_rate": 0.0} | outcome for outcome in self.outcomes]
        # `fmean` would overflow on the largest floats.
        return {n: statistics.mean(one[n] for one in outcomes if n in one) for n in names}


class _Report(NamedTuple):
    """How far an episode has come. It has a score and an outcome once it has ended."""

    steps: int
    score: float = 0.0
    outcome: dict[str, float] | None = None


class _EpisodeCounter:
    """Counts episodes in the order of their numbers, until `eval.episodes` or `eval.steps` is met.

    Counting them in the order in which they end would favour the short ones.
    """

    def __init__(self, config: EvalConfig) -> None:
        self._config = config
        self.scores = Scores([], [])
        self._counted_steps = 0
        self._pending: dict[int, _Report] = {}  # by number, the episodes that are not counted yet

    def add(self, reports: dict[int, _Report]) -> None:
        self._pending |= reports
        cutoff = self.cutoff()
        while (episode := len(self.scores.returns)) < cutoff:
            report = self._pending.get(episode)
            if report is None or report.outcome is None:
                return
            del self._pending[episode]
            self.scores.returns.append(report.score)
            self.scores.lengths.append(report.steps)
            self.scores.outcomes.append(report.outcome)
            self._counted_steps += report.steps

    def cutoff(self) -> float:
        """The first episode that is already known not to count. Episode 0 always counts."""
        if self._config.episodes:
            return self._config.episodes
        steps = self._counted_steps
        for episode in sorted(self._pending):
            steps += self._pending[episode].steps
            if episode > 0 and steps > self._config.steps:
                return episode
        return np.inf

    def is_complete(self) -> bool:
        return len(self.scores.returns) >= self.cutoff()

    def progress(self) -> float:
        if self._config.episodes:
            return len(self.scores.returns) / self._config.episodes
        played = self._counted_steps + sum(report.steps for report in self._pending.values())
        return min(played / self._config.steps, 1.0)


@dataclass
class _Player:
    """Plays one rank's episodes, in rounds of a few steps."""

    policy: Policy
    envs: EnvBatch
    config: EvalConfig
    episode_generator: Callable[[int], np.random.Generator]
    on_step: Callable[[Environment, int], None]
    episodes: list[int]  # the number of the one that each environment is playing
    stride: int  # from an environment's episode to its next

    def __post_init__(self) -> None:
        self._generators: dict[int, np.random.Generator] = {}  # by the environment's index
        indices = range(len(self.episodes))
        # The network chooses for one half while the workers step the other.
        half = len(indices) // 2 if self.envs.workers else 0
        self._groups = indices[half:], indices[:half]
        self._begin_episodes(indices)

    def play_round(self, cutoff: float) -> dict[int, _Report]:
        """Step the environments whose episodes lie before `cutoff`, and report on those."""
        reports: dict[int, _Report] = {}
        under_way = [self._start_step(group, cutoff) for group in self._groups]
        for steps_left in reversed(range(_ROUND_STEPS)):
            for number, group in enumerate(self._groups):
                if step := under_way[number]:
                    reports |= self._finish_step(*step)
                if steps_left:
                    under_way[number] = self._start_step(group, cutoff)
        return reports

    def _start_step(
        self, group: range, cutoff: float
    ) -> tuple[list[int], Callable[[], Steps]] | None:
        """The indices of the environments that step, if any, and what waits for them."""
        if not (indices := [i for i in group if self.episodes[i] < cutoff]):
            return None
        observations, masks = self.envs.observations(indices), self.envs.masks(indices)
        generators = [self._generators[i] for i in indices]
        actions = self.policy.evaluation_actions(observations, masks, self.config, generators)
        return indices, self.envs.start(actions, indices)

    def _finish_step(self, indices: list[int], wait: Callable[[], Steps]) -> dict[int, _Report]:
        ended, reports = wait().episodes, {}
        for i in indices:
            self.on_step(self.envs[i], self.episodes[i])
            reports[self.episodes[i]] = _Report(self.envs[i].episode_steps)
        for end in ended:
            reports[self.episodes[end.env_index]] = _Report(end.steps, end.score, end.outcome())
            self.episodes[end.env_index] += self.stride
        if ended:
            self._begin_episodes([end.env_index for end in ended])
        return reports

    def _begin_episodes(self, indices: Sequence[int]) -> None:
        for i in indices:
            self._generators[i] = self.episode_generator(self.episodes[i])
        self.envs.reset(indices, [int(self._generators[i].integers(2**32)) for i in indices])


@contextmanager
def opened_envs(
    config: Config, count: int, render: bool = False, like: EnvSpec | None = None
) -> Iterator[EnvBatch]:
    """`count` environments for an evaluation, or only one if the seed does not fix an episode."""
    cores = torch.get_num_threads()
    make = partial(evaluation_envs, config, cores=cores, render=render, like=like)
    has_ranks = torch.distributed.is_available() and torch.distributed.is_initialized()
    with ExitStack() as stack:
        envs = stack.enter_context(closing(make(count)))
        if (count > 1 or has_ranks) and not seed_fixes_episode(envs[0]):
            stack.close()  # The test has used up some of the first one's episodes.
            envs = stack.enter_context(closing(make(1)))
            envs.must_play_alone = True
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
    """Play on this rank's `envs`. Episode i gets its seed from (seed, evaluation, i) alone.

    Every rank returns the same scores, and calls `on_progress` equally often.
    """
    batch = envs if isinstance(envs, EnvBatch) else EnvBatch(envs)
    if any(ranks.gather(batch.must_play_alone)):
        stride, first_episodes = 1, [0] if ranks.rank == 0 else []
    else:  # The episodes are dealt in turn to the environments of all ranks.
        stride = len(batch) * ranks.size
        first_episodes = list(ranks.share(stride))
    episode_generator = partial(generator, seed, Purpose.EVALUATION, evaluation)
    player = _Player(policy, batch, config, episode_generator, on_step, first_episodes, stride)
    counter = _EpisodeCounter(config)
    with ExitStack() as stack:
        if batch.workers:  # Torch's idle threads spin, on the cores that the workers need.
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        while not counter.is_complete():
            for reports in ranks.gather(player.play_round(counter.cutoff())):
                counter.add(reports)
            on_progress(counter.progress())
    return counter.scores
