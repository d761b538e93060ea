"""Chooses each method's setting by the same number of trials, on seeds of their own."""

import itertools
import json
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from vdqn_lightning.config.algorithms import CONTROL_LABEL
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.results import Table
from vdqn_lightning.results.stats.scores import SCORES
from vdqn_lightning.suite import checks, driver
from vdqn_lightning.suite.compare import Comparison
from vdqn_lightning.suite.entries import Grid, Settings
from vdqn_lightning.suite.plan import MAX_RUNS, Suite
from vdqn_lightning.suite.run import JOBS_FOLDER, SuiteRun, read_notes
from vdqn_lightning.system.files import replace_text
from vdqn_lightning.system.messages import warn

FIRST_SEED = 1_000_000
COLUMNS = ["label", "settings", "score", "chosen"]


class Tuning:
    """A trial is one setting on three seeds of every game, or on fewer if they make six runs.

    A choice is stored with the runs that it leads to, so that no later command changes it.
    """

    def __init__(self, comparison: Comparison, count: int, out: Path) -> None:
        self._comparison, self._count, self._out = comparison, count, out
        self._root = out / ".tuning"  # Reports pass over it.
        self._final = comparison.suite(out / "runs")
        self._file = self._final.root / JOBS_FOLDER / "tuning.json"
        self._points: dict[str, dict[str, Settings]] = {}  # by label, and by their text
        self.trials: dict[SuiteRun, tuple[str, str]] = {}  # with their label and their settings
        self._plan_trials()
        self._chosen = read_notes(self._file)
        self._check()

    def _plan_trials(self) -> None:
        """A method with fewer settings than trials tries them again, on further seeds."""
        whole, grids = self._comparison, self._comparison.grids
        seeds = min(3, math.ceil(6 / len(whole.games)))
        if (runs := self._count * len(grids) * len(whole.games) * seeds) > MAX_RUNS:
            raise InputError(f"The trials have {runs:,} runs; the limit is {MAX_RUNS:,}.")
        for method in (method for method in whole.methods if method.name in grids):
            points = spread(grids[method.name], self._count)
            for trial, point in zip(range(self._count), itertools.cycle(points)):
                first = FIRST_SEED + trial // len(points) * seeds
                launch = replace(whole.launch, seeds=tuple(range(first, first + seeds)))
                one = replace(method, grid=grids[method.name], point=point)
                for run in replace(whole, launch=launch, methods=[one]).suite(self._root).runs:
                    settings = run.config.label[len(method.name) + 2 : -1]
                    self.trials[run] = method.name, settings
                    self._points.setdefault(method.name, {})[settings] = point
            if len(self._points[method.name]) < len(points):
                raise InputError(f"{method.name}: tune holds a value twice; keep one.")

    def _check(self) -> None:
        if not self._points:
            raise InputError("--tune needs a method whose file has `tune:`, with values to try.")
        if used := {run.config.seed for run in self.trials} & set(self._comparison.launch.seeds):
            raise InputError(f"The trials use the seed {min(used)}. Choose other --seeds.")
        if (self._out / "tuning.csv").exists() and not (self._chosen or self._root.exists()):
            raise InputError(f"{self._out / 'tuning.csv'} would be replaced. Move it.")
        begun = {run.config.label for run in self._final.runs if run.folder.holds_run()}
        for label in (method.name for method in self._comparison.methods):
            before = self._chosen.get(label, {}).get("trials")
            now = [self._count, *self._points[label]] if label in self._points else None
            if before != now and (before or label in begun):
                raise InputError(
                    f"{label} already has runs in {self._out}, which these trials did not choose. "
                    "Give --tune and the method's `tune:` as before, or another --out."
                )
            if now is None and label != CONTROL_LABEL:
                warn(f"{label} has no `tune:`, so it runs untuned.")

    def next_runs(self) -> Suite:
        """The trials of the methods that have no setting yet, and the runs of all the others."""
        methods = [
            replace(m, point=self._points[m.name][self._chosen[m.name]["best"]])
            if m.name in self._chosen
            else m
            for m in self._comparison.methods
        ]
        final = replace(self._comparison, methods=methods).suite(self._out / "runs")
        untried = self._points.keys() - self._chosen.keys()
        trials = [run for run, (label, _) in self.trials.items() if label in untried]
        others = [run for run in final.runs if run.config.label not in untried]
        return replace(final, runs=trials + others)

    def run(self, score_by: str, said: set[str]) -> Suite:
        """Make the trials that are missing. Returns the comparison of the winners."""
        suite = self.next_runs()
        if trials := [run for run in suite.runs if run in self.trials]:
            checks.check_parts([r for r in suite.runs if r not in self.trials], suite.config)
            driver.run_suite(Suite(suite.config, Path(trials[0].config.run.root), trials), said)
            if any(run.outcome()[0] not in ("finished", "failed") for run in trials):
                raise RunError("Some trials have not ended, so no setting is chosen yet.")
            rows = [(*self.trials[run], run.game, _score(run, score_by)) for run in trials]
            scored = choose(pd.DataFrame(rows, columns=["label", "settings", "game", "raw"]))
            for label, own in scored.groupby("label", sort=False):
                self._chosen[str(label)] = {
                    "trials": [self._count, *own["settings"]],
                    "best": own["settings"][own["chosen"]].item(),
                    "rows": own.to_numpy().tolist(),
                }
            self._file.parent.mkdir(parents=True, exist_ok=True)
            replace_text(self._file, json.dumps(self._chosen, indent=2))
        frame = pd.DataFrame([r for m in self._chosen.values() for r in m["rows"]], columns=COLUMNS)
        table = Table("Tuning", "These scores count in no verdict.", frame)
        replace_text(self._out / "tuning.csv", table.csv())
        print(table, flush=True)
        return self.next_runs()


def spread(grid: Grid, count: int) -> list[Settings]:
    """Up to `count` points of `grid`. Each is the first whose values have been tried least."""
    if (size := math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise InputError(f"A tune has {size:,} settings; the limit is {MAX_RUNS:,}.")
    left = list(itertools.product(*(range(len(values)) for values in grid.values())))
    uses: Counter[tuple[int, int]] = Counter()
    points = []
    for _ in range(min(count, len(left))):
        left.remove(places := min(left, key=lambda own: sum(uses[i] ** 2 for i in enumerate(own))))
        uses.update(enumerate(places))
        points.append({key: grid[key][place] for key, place in zip(grid, places, strict=True)})
    return points


def choose(runs: pd.DataFrame) -> pd.DataFrame:
    """From each run's `label`, `settings`, `game` and `raw` score, `COLUMNS` for each setting.

    A run that failed has NaN, and counts as the worst on its game. Several games weigh the same,
    as each is scaled from its worst run, 0, to its best, 1.
    """
    for label, count in runs.groupby("label")["raw"].count().items():
        if not count:
            raise RunError(f"Every trial of {label} has failed, so there is nothing to choose.")
    worst, best = (runs.groupby("game")["raw"].transform(end) for end in ("min", "max"))
    score = runs["raw"].fillna(worst)
    if runs["game"].nunique() > 1:
        score = ((score - worst) / (best - worst)).fillna(0)
    runs = runs.assign(score=score, succeeded=runs["raw"].notna())
    table = runs.groupby(COLUMNS[:2], sort=False)[["score", "succeeded"]].mean().reset_index()
    ranked = table.sort_values(["score", "succeeded"], ascending=False)
    return table.assign(chosen=~ranked.duplicated("label"))[COLUMNS]


def _score(run: SuiteRun, score_by: str) -> float:
    returns = driver.evaluations(run)
    if not (run.is_finished() and len(returns) and returns.map(math.isfinite).all()):
        return math.nan
    return float(returns.groupby(lambda _: 0).agg(SCORES[score_by][1]).item())
