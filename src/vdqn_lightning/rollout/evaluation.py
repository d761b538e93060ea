"""Playing whole episodes with a network that does not learn from them."""

import statistics
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch

from vdqn_lightning.agents.learner import Policy
from vdqn_lightning.config.schema import Config, EvalConfig
from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.batch import EnvBatch, Steps
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.envs.factory import evaluation_envs
from vdqn_lightning.system.ranks import Ranks

_ROUND_STEPS = 16  # of each environment, between two exchanges among the ranks
# An episode's steps so far and, once it has ended, its return and its outcome.
_Report = tuple[int, tuple[float, dict[str, float]] | None]


@dataclass(frozen=True)
class Scores:
    """What `evaluate` returns: the unclipped `returns` and the `lengths` of its whole episodes,
    with their `return_mean` and `return_std`. `info_means` has the mean of each of
    `log.info_keys`, and `success_rate` where the environment reports `is_success`.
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
        names = sorted({name for one in self.outcomes for name in one})
        outcomes = [{"success_rate": 0.0} | one for one in self.outcomes]
        return {n: statistics.fmean(one[n] for one in outcomes if n in one) for n in names}


class _EpisodeCounter:
    """Decides which episodes count: 0…k, in their own order, whichever finished first.

    Counting the first to finish would favour short episodes.
    """

    def __init__(self, config: EvalConfig) -> None:
        self._config = config
        self.scores = Scores([], [])
        self.steps = 0
        self.is_complete = False
        self._pending: dict[int, _Report] = {}

    def add(self, reports: dict[int, _Report]) -> None:
        self._pending |= reports
        while not self.is_complete and (episode := len(self.scores.returns)) in self._pending:
            steps, ending = self._pending[episode]
            if not self._config.episodes and episode and self.steps + steps > self._config.steps:
                self.is_complete = True
            elif ending is None:
                return
            else:
                del self._pending[episode]
                self.scores.returns.append(ending[0])
                self.scores.outcomes.append(ending[1])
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


@contextmanager
def opened_envs(
    config: Config, count: int, render: bool = False, like: EnvSpec | None = None
) -> Iterator[EnvBatch]:
    """Where they have workers, torch gives up its other threads, which spin as they wait."""
    threads = torch.get_num_threads()
    with closing(evaluation_envs(config, count, cores=threads, render=render, like=like)) as envs:
        torch.set_num_threads(1 if envs.workers else threads)
        try:
            yield envs
        finally:
            torch.set_num_threads(threads)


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
    batch = envs if isinstance(envs, EnvBatch) else EnvBatch(envs)
    stride, everyone = len(batch) * ranks.size, range(len(batch))
    episodes = [first - stride for first in ranks.share(stride)]  # the one that each is playing
    rngs: dict[int, np.random.Generator] = {}

    def begin_next(places: Sequence[int]) -> None:
        for place in places:
            episodes[place] += stride
            rngs[place] = generator(seed, Purpose.EVALUATION, evaluation, episodes[place])
        batch.reset(places, [int(rngs[place].integers(2**32)) for place in places])

    def start(group: range) -> tuple[list[int], Callable[[], Steps]] | None:
        if not (places := [place for place in group if episodes[place] < first_uncounted]):
            return None
        seen = batch.observations(places), batch.masks(places)
        actions = policy.evaluation_actions(*seen, config, [rngs[place] for place in places])
        return places, batch.start(actions, places)

    def finish(places: list[int], wait: Callable[[], Steps]) -> None:
        ended = wait().episodes
        for place in places:
            on_step(batch[place], episodes[place])
            reports[episodes[place]] = batch[place].episode_steps, None
        if ended:
            reports.update({episodes[e.place]: (e.steps, (e.score, e.outcome())) for e in ended})
            begin_next([end.place for end in ended])

    # The network chooses for one group while the workers play the other's step.
    half = len(batch) // 2 if batch.workers else 0
    groups = [everyone[half:], everyone[:half]]
    counter = _EpisodeCounter(config)
    begin_next(everyone)
    while not counter.is_complete:
        reports: dict[int, _Report] = {}
        first_uncounted = counter.first_uncounted()
        under_way = deque(map(start, groups))
        for group in [*groups * (_ROUND_STEPS - 1), range(0), range(0)]:
            if started := under_way.popleft():
                finish(*started)
            under_way.append(start(group))
        for theirs in ranks.gather(reports):
            counter.add(theirs)
        on_progress(counter.progress())
    return counter.scores
