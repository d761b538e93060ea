"""The runs by which a tuning judges each setting of a method."""

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

from vdqn_lightning.config.dotted import Settings, spelled
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results.stats.scores import SCORES
from vdqn_lightning.suite import driver
from vdqn_lightning.suite.compare import Comparison
from vdqn_lightning.suite.plan import MAX_RUNS
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.suite.search import spread

FIRST_SEED = 1_000_000
_DIVERGED = "Training diverged"  # how a run's error begins once its numbers are not finite


@dataclass(frozen=True, eq=False)
class Trial:
    """One run of one setting."""

    run: SuiteRun
    point: Settings  # as the method's `tune` gives it

    @property
    def label(self) -> str:
        return self.run.config.method

    @property
    def settings(self) -> str:
        return spelled(self.run.config.run.point)

    def score(self, score_by: str) -> float:
        """NaN if it has failed."""
        if self.error():
            return math.nan
        returns = driver.evaluations(self.run)
        return float(returns.groupby(lambda _: 0).agg(SCORES[score_by][1]).item())

    def error(self) -> str | None:
        """Why it has no score, in words that may be published."""
        if not self.run.is_finished():
            return str(self.run.record().get("error") or "It ended early.").partition("\n")[0]
        returns = driver.evaluations(self.run)
        is_scored = len(returns) and returns.map(math.isfinite).all()
        return None if is_scored else "Its evaluations are missing or not finite."

    def retryable_error(self) -> str:
        """The cause of a failure that another attempt may not meet, such as a full disk."""
        state, cause = self.run.outcome()
        return cause if state == "failed" and _DIVERGED not in cause else ""


def plan_trials(comparison: Comparison, count: int, root: Path) -> dict[str, list[Trial]]:
    """By label. A setting gets three seeds of every game, or fewer if they make six runs.

    A method with fewer than `count` settings tries them again, on further seeds.
    """
    grids = comparison.grids
    seeds = min(3, math.ceil(6 / len(comparison.games)))
    if (runs := count * len(grids) * len(comparison.games) * seeds) > MAX_RUNS:
        raise InputError(f"The trials have {runs:,} runs; the limit is {MAX_RUNS:,}.")
    trials: dict[str, list[Trial]] = {label: [] for label in grids}
    for method in (method for method in comparison.methods if method.name in grids):
        own, points = trials[method.name], spread(grids[method.name], count)
        for number, point in zip(range(count), itertools.cycle(points)):
            first = FIRST_SEED + number // len(points) * seeds
            launch = replace(comparison.launch, seeds=tuple(range(first, first + seeds)))
            if used := set(launch.seeds) & set(comparison.launch.seeds):
                raise InputError(f"The trials use the seed {min(used)}. Choose other --seeds.")
            setting = replace(method, grid=grids[method.name], point=point)
            suite = replace(comparison, launch=launch, methods=[setting]).suite(root)
            own += [Trial(run, point) for run in suite.runs]
        if len({trial.settings for trial in own}) < len(points):
            raise InputError(f"{method.name}: tune holds a value twice; keep one.")
    return trials
