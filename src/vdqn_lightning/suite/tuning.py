"""Chooses each method's setting by the same number of trials, on seeds of their own."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from vdqn_lightning.config import Config
from vdqn_lightning.config.algorithms import CONTROL_LABEL
from vdqn_lightning.config.section import keys
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.results import Table
from vdqn_lightning.results.read.folders import TUNING_FILE
from vdqn_lightning.results.read.tuning import COLUMNS
from vdqn_lightning.runs import stored
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.suite import checks, driver
from vdqn_lightning.suite.compare import Comparison
from vdqn_lightning.suite.plan import Suite
from vdqn_lightning.suite.run import JOBS_FOLDER, read_notes
from vdqn_lightning.suite.search import choose, edges
from vdqn_lightning.suite.trials import Trial, plan_trials
from vdqn_lightning.system.files import replace_text
from vdqn_lightning.system.messages import say, warn


class Tuning:
    """A choice is stored beside the runs that it leads to, with its score and its tasks.

    Once none of its trials is left to run again, it is final, and no later command changes it.
    """

    def __init__(
        self, comparison: Comparison, untuned: Suite, count: int, out: Path, score_by: str
    ) -> None:
        self._comparison, self._untuned = comparison, untuned
        self._count, self._score_by = count, score_by
        self._out, self._csv = out, out / TUNING_FILE
        self._root = self._out / ".tuning"  # Reports pass over it.
        self._file = untuned.root / JOBS_FOLDER / "tuning.json"
        self._choices: dict[str, dict[str, Any]] = read_notes(self._file)  # by label
        self.trials = plan_trials(comparison, count, self._root)  # by label
        if not self.trials:
            raise InputError("--tune needs a method whose file has `tune:`, with values to try.")
        if self._csv.exists() and not (self._choices or self._root.exists()):
            raise InputError(f"{self._csv} would be replaced. Move it.")
        for label in (method.name for method in comparison.methods):
            self._require_same_trials(label)
            if label in self._choices:
                self._require_same_task_and_score(label)
            for key in comparison.tunes[label].keys() - comparison.grids.get(label, {}):
                say(f"--{key} is given, so {label} does not tune it.")
            if label not in self.trials and label != CONTROL_LABEL:
                warn(f"{label} has no `tune:`, so it runs untuned.")

    def _planned_trials(self, label: str) -> list[Any] | None:
        """The number of trials and their settings, as a stored choice has them."""
        settings = dict.fromkeys(trial.settings for trial in self.trials.get(label, ()))
        return [self._count, *settings] if settings else None

    def _require_same_trials(self, label: str) -> None:
        before = self._choices.get(label, {}).get("trials")
        has_runs = any(r.folder.holds_run() for r in self._untuned.runs if r.config.label == label)
        if before != self._planned_trials(label) and (before or has_runs):
            raise InputError(
                f"{label} already has runs in {self._out}, which these trials did not choose. "
                "Give --tune and the method's `tune:` as before, or another --out."
            )

    def _require_same_task_and_score(self, label: str) -> None:
        """Also drops the trials on games that were added after the choice."""
        choice, tasks = self._choices[label], self._tasks(label)
        if "tasks" not in choice:  # Format 3 stored only the winner, so its trials decide again.
            tried = {t.run.game for t in self.trials[label] if t.run.folder.holds_run()}
            choice |= {"tasks": {game: tasks[game] for game in tried}, "is_final": False}
        if choice.get("score_by", self._score_by) != self._score_by:
            raise InputError(
                f"{label} was tuned in {self._out} with --score_by {choice['score_by']}. "
                "For another score, give another --out."
            )
        games = tasks.keys() & choice["tasks"].keys()
        self.trials[label] = [trial for trial in self.trials[label] if trial.run.game in games]
        if not games or any(tasks[game] != choice["tasks"][game] for game in games):
            raise InputError(
                f"{label} was tuned in {self._out} on another task, or with other settings. Give "
                "another --out. To add games, name them beside those that it was tuned on."
            )

    def _tasks(self, label: str) -> dict[str, str]:
        """By game, a digest of the method's settings before tuning."""
        configs = {run.game: run.config for run in self._untuned.runs if run.config.label == label}
        return {game: _digest(config) for game, config in configs.items()}

    def _undecided_trials(self) -> list[Trial]:
        """Those of the methods whose choice is not final."""
        labels = [
            label for label in self.trials if not self._choices.get(label, {}).get("is_final")
        ]
        return [trial for label in labels for trial in self.trials[label]]

    def next_runs(self) -> Suite:
        """The trials of the methods that have no final choice, and the runs of all the others."""
        trials = self._undecided_trials()
        undecided = {trial.label for trial in trials}
        others = [run for run in self._winners().runs if run.config.label not in undecided]
        return replace(self._untuned, runs=[trial.run for trial in trials] + others)

    def _winners(self) -> Suite:
        if not self._choices:
            return self._untuned
        methods = []
        for method in self._comparison.methods:
            if choice := self._choices.get(method.name):
                winner = next(t for t in self.trials[method.name] if t.settings == choice["best"])
                grid = self._comparison.grids[method.name]
                method = replace(method, grid=grid, point=winner.point, is_tuned=True)
            methods.append(method)
        return replace(self._comparison, methods=methods).suite(self._untuned.root)

    def run(self, warned: set[str]) -> Suite:
        """Make the trials that are missing or have failed. Returns the runs of the winners."""
        if trials := self._undecided_trials():
            suite, runs = self.next_runs(), [trial.run for trial in trials]
            checks.check_settings(suite.runs[len(runs) :])
            checks.check_parts(suite.runs[len(runs) :], suite.config)
            earlier_errors = {trial: trial.retryable_error() for trial in trials}
            driver.run_suite(Suite(suite.config, Path(runs[0].config.run.root), runs), warned)
            if any(run.outcome()[0] not in ("finished", "failed") for run in runs):
                raise RunError("Some trials have not ended, so no setting is chosen yet.")
            # Such an error counts against a setting only if it has occurred twice.
            to_repeat = [t for t in trials if t.retryable_error() not in ("", earlier_errors[t])]
            self._choose(trials, to_repeat)
        self._show([row for choice in self._choices.values() for row in choice["rows"]])
        return self._winners()

    def _choose(self, trials: list[Trial], to_repeat: list[Trial]) -> None:
        table = self._table()
        labels = list(dict.fromkeys(trial.label for trial in trials))
        all_failed = [n for n in labels if table["failed"][n].sum() == table["runs"][n].sum()]
        if to_repeat or all_failed:
            rows = table.loc[labels].assign(score=None, chosen=False).reset_index()
            final = [row for c in self._choices.values() if c.get("is_final") for row in c["rows"]]
            self._show(final + rows.to_numpy().tolist())
            raise RunError(
                f"Every trial of {all_failed[0]} has failed, so there is nothing to choose."
                if all_failed
                else "Some trials have failed, so no setting is chosen yet. Repeat the command to "
                "run them again. One that then fails in the same way counts as the worst."
            )
        for label in labels:
            self._store_choice(label, table.loc[[label]].reset_index())
        self._file.parent.mkdir(parents=True, exist_ok=True)
        replace_text(self._file, json.dumps(self._choices, indent=2))

    def _table(self) -> pd.DataFrame:
        """`COLUMNS` for each setting, by label. All methods' trials set the scale of a game."""
        trials = [trial for own in self.trials.values() for trial in own]
        runs = pd.DataFrame(
            [(t.label, t.settings, t.run.game, t.score(self._score_by), t.error()) for t in trials],
            columns=["label", "settings", "game", "raw", "error"],
        )
        settings = runs.groupby(["label", "settings"], sort=False)["error"]
        failures = settings.agg(runs="size", failed="count", error="first").reset_index()
        return choose(runs).merge(failures).assign(edge=None).set_index("label")

    def _store_choice(self, label: str, rows: pd.DataFrame) -> None:
        trials, best = self.trials[label], rows["settings"][rows["chosen"]].item()
        points = {trial.settings: trial.run.config.run.point for trial in trials}
        edge = "; ".join(edges(points[best], list(points.values())))
        rows["edge"] = [edge if is_winner else "" for is_winner in rows["chosen"]]
        if self._choices.get(label, {}).get("best", best) != best:
            self._move_earlier_runs(label)
        games = {trial.run.game for trial in trials}
        self._choices[label] = {
            "trials": self._planned_trials(label),
            "score_by": self._score_by,
            "tasks": {game: task for game, task in self._tasks(label).items() if game in games},
            "best": best,
            "is_final": not any(trial.retryable_error() for trial in trials),
            "rows": rows[COLUMNS].to_numpy().tolist(),
        }

    def _move_earlier_runs(self, label: str) -> None:
        """The new winner's runs need the folder names that the earlier winner's have."""
        folders = filter(RunFolder.holds_run, map(RunFolder, self._untuned.root.iterdir()))
        if earlier := [f.path for f in folders if stored.stored_config(f).label == label]:
            aside = Path(tempfile.mkdtemp(prefix="replaced-", dir=self._root))
            for path in earlier:
                path.rename(aside / path.name)
            warn(f"{label} has a new winner. The earlier one's runs are now in {aside}.")

    def _show(self, rows: list[list[Any]]) -> None:
        frame = pd.DataFrame(
            [dict(zip(COLUMNS, row, strict=False)) for row in rows], columns=COLUMNS
        )
        caption = "These scores count in no verdict."
        table = Table("Tuning", caption, frame, _for_the_terminal)
        replace_text(self._csv, table.csv())
        print(table, flush=True)
        for label, edge in frame[["label", "edge"]].dropna().to_numpy():
            if edge:
                say(f"The winner of {label} lies at an edge of the grid tried: {edge}.")


def _for_the_terminal(frame: pd.DataFrame) -> pd.DataFrame:
    """With enough digits to show why a setting has won."""
    scores = frame["score"].map("{:.4g}".format, na_action="ignore")
    return frame.drop(columns=["error", "edge"]).assign(score=scores)


def _digest(config: Config) -> str:
    chosen = stored.chosen_settings(config).items()
    return stored.digest(
        {k: v for k, v in chosen if k != "seed" and keys(Config)[k].affects_results}
    )
