"""What a report is about: its runs, their scores, and the games on which methods are compared."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import TABLES, Reference, read_table
from vdqn_lightning.core.wording import listed, printable
from vdqn_lightning.results.options import Options
from vdqn_lightning.results.read import methods
from vdqn_lightning.results.read.folders import LeftOut, find_runs
from vdqn_lightning.results.read.references import match_references, read_references
from vdqn_lightning.results.read.runs import METRICS, POINT_COLUMNS, Run
from vdqn_lightning.results.read.saved import read_saved
from vdqn_lightning.results.read.tuning import read_tuning
from vdqn_lightning.results.stats import bootstrap, scores
from vdqn_lightning.results.stats.curves import MAX_WINDOW
from vdqn_lightning.results.stats.intervals import Floats, half_width
from vdqn_lightning.results.stats.verdicts import PUBLISHED, find_verdicts, pairs

PAPER_COLUMNS = {"DDQN": "ddqn", "V-DQN": "vdqn", "TD-DQN": "tddqn"}
_PUBLISHED_STEPS = 50_000_000
_ATARI100K = {"reference": "noop", "score_by": "last"}  # as that benchmark is reported
MAX_DRAWN = 21
_DIGITS = {"return_mean": 7} | dict.fromkeys(METRICS, 3)  # as curves.csv keeps them
_MARKS = {  # By the column of the cells that counts such runs.
    "unfinished": "† includes an unfinished run.",
    "diverged": "‡ includes a run whose Q diverged.",
    "failed": "§ includes a failed run, which has the worst score seen on that game.",
}


@dataclasses.dataclass(frozen=True)
class Study:
    """The order of the methods in `runs` is their order in every table and figure."""

    options: Options
    runs: pd.DataFrame  # The fields of `Run`, and what `name_methods` and `scored` add.
    points: pd.DataFrame  # `POINT_COLUMNS`, with the `run` and its `label` and `game`.
    references: dict[str, Reference]  # by the game's name
    notes: list[str]  # Warnings about the runs' settings.
    left_out: LeftOut
    trials: pd.DataFrame  # The rows of `read_tuning` for these methods.
    saved: Path | None  # The folder of the tables that the runs were read from, if they were.

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each run and each published score, with its `normalized` score."""
        frame = _with_published(self.runs) if self.options.paper else self.runs
        frame = methods.chosen(frame, self.options.methods).reset_index(drop=True)
        return frame.assign(normalized=self.normalize(frame["game"], frame["raw"]))

    def reference_scores(self, games: Iterable[str]) -> pd.DataFrame:
        """`random` and `human`, which are NaN for a game without them."""
        table = pd.DataFrame(self.references.values(), list(self.references), Reference._fields)
        return table.reindex(list(games)).astype(float)

    def normalize(self, games: pd.Series, raw: Any) -> Any:
        return Reference(*self.reference_scores(games).to_numpy().T).normalize(raw)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each method on each game. `raw` and `percents` hold its scores, `[runs]`."""
        scores = self.scores.assign(failed=self.scores["failure"] != "")
        scores["minutes"] = (scores["steps"] / scores["speed"] / 60).mask(scores["failed"])
        groups = scores.groupby(["label", "game"], sort=False)
        cells = groups.agg(
            **{key: (key, "first") for key in ("family", "role", "other_exploration")},
            **{key: (key, "mean") for key in ("normalized", "minutes")},
            **{key: (key, "sum") for key in ("failed", "unfinished")},
            diverged=("diverged_at", "count"),
            runs=("raw", "size"),
            mean=("raw", "mean"),
        )
        half = half_width(groups["raw"].std(), cells["runs"])
        cells["mean_low"], cells["mean_high"] = cells["mean"] - half, cells["mean"] + half
        cells["raw"], cells["percents"] = (groups[k].apply(np.array) for k in ("raw", "normalized"))
        marks = (cells[list(_MARKS)] > 0).to_numpy()
        cells["marks"] = ["".join(t[0] for t in compress(_MARKS.values(), row)) for row in marks]
        return cells.reset_index()

    @cached_property
    def methods(self) -> pd.DataFrame:
        """By label: `family` and `role`."""
        return self.cells.groupby("label", sort=False)[["family", "role"]].first()

    @cached_property
    def games(self) -> list[str]:
        """Every environment; those with reference scores come first."""
        return sorted(set(self.cells["game"]), key=lambda game: (game not in self.references, game))

    @cached_property
    def percents(self) -> dict[str, dict[Any, Floats]]:
        """The normalized scores, by label and game, of the methods that have some."""
        groups = (
            self.cells.dropna(subset="normalized").set_index("game").groupby("label", sort=False)
        )
        return {str(label): own.to_dict() for label, own in groups["percents"]}

    @cached_property
    def shared_games(self) -> list[str]:
        return self.games_of(*self.percents) if self.percents else []

    def games_of(self, *labels: str) -> list[str]:
        """The games with reference scores that all these methods have played."""
        return [g for g in self.references if all(g in self.percents[label] for label in labels)]

    def scope_of(self, label: str) -> list[str]:
        """The games of that method's row in Table 1."""
        return self.shared_games or self.games_of(label)

    def sample(self, label: str, games: Iterable[str]) -> list[Floats]:
        return [self.percents[label][game] for game in games]

    def summarize(self, labels: Iterable[str], scope: Callable[[str], list[str]]) -> pd.DataFrame:
        samples = {label: self.sample(label, scope(label)) for label in labels}
        rows = [
            {"label": label, "games": len(own), "runs": sum(map(len, own))}
            | bootstrap.summarize(own)
            for label, own in samples.items()
        ]
        return pd.DataFrame(rows, columns=["label", "games", "runs", *bootstrap.SUMMARY])

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.summarize(self.percents, self.scope_of)

    @cached_property
    def gains(self) -> dict[tuple[str, str], pd.Series]:
        """For each method and its baseline: the gain in the mean normalized score, by game."""
        played = self.summary.join(self.methods, on="label")
        means = self.cells.pivot(index="game", columns="label", values="normalized")
        return {
            (ours.label, theirs.label): (means[ours.label] - means[theirs.label])[games]
            for ours, theirs in (pairs(played, self.options) if len(played) else ())
            if (games := self.games_of(ours.label, theirs.label))
        }

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return find_verdicts(self.cells, [] if self.by_training else self.games, self.options)

    @property
    def by_training(self) -> bool:
        """Whether the returns are training's. Exploring lowers them, so they give no verdict."""
        return self.options.score_by == scores.TRAINING

    @property
    def own_verdicts(self) -> pd.DataFrame:
        return self.verdicts[self.verdicts["role"] != PUBLISHED]

    @property
    def comparisons(self) -> int:
        """Among how many the 5% chance of a false verdict is shared."""
        return int(self.verdicts["comparisons"].sum())

    @property
    def scoring(self) -> str:
        """A sentence for captions, on where raw scores come from."""
        if self.runs.empty:
            return "Scores are the paper's Table 4, one run a game."
        steps = self.options.at_steps
        limit = f", in its first {steps:,} steps" if steps else ""
        return f"A run's score is {scores.SCORES[self.options.score_by][0]}{limit}."

    @property
    def legend(self) -> str:
        return "".join(f" {text}" for column, text in _MARKS.items() if self.cells[column].any())

    @cached_property
    def window(self) -> int:
        """The points to smooth over: a twentieth of the shortest game, so that a collapse shows."""
        fewest = min(self.runs.groupby("game")["evaluations"].max(), default=0)
        return self.options.smooth or min(max(fewest // 20, 1), MAX_WINDOW)


def read_study(folders: Sequence[Path], **given: Any) -> Study:
    """`given` are fields of `Options`. Where a report is drawn again, its own are the defaults."""
    table = read_references(given["reference"]) if "reference" in given else None
    left_out: LeftOut = []
    notes: list[str] = []
    found, saved = find_runs(folders, given.get("at_steps"), left_out)
    found, by_training = scores.with_returns(found, left_out)
    left_out.sort()
    found, earlier, saved_table = read_saved(saved) if saved else (found, {}, {})
    if "methods" in given:  # The first of them takes the place of the earlier baseline.
        earlier.pop("baseline", None)
    if found and all(run.is_atari100k for run in found):
        earlier = _ATARI100K | earlier
    options = Options(**earlier | given)
    if by_training or earlier.get("score_by") == scores.TRAINING:
        options = dataclasses.replace(options, score_by=scores.TRAINING)
    if options.score_by not in scores.SCORES:
        raise InputError(f"scores.csv in {saved} has an unknown score_by: {options.score_by}.")
    if table is None:
        table = read_references(options.reference) if options.reference in TABLES else saved_table

    runs = pd.DataFrame(map(vars, found), columns=[field.name for field in dataclasses.fields(Run)])
    names = [f"{r.label} on {r.game}, seed {r.seed}" if saved else r.folder for r in found]
    runs = runs.assign(name=names, end=math.inf)
    if any(getattr(options, key) != earlier.get(key) for key in ("score_by", "at_steps")):
        runs["raw"] = math.nan
    if options.at_steps:
        runs = scores.cut(runs, options.at_steps, left_out)
    points = pd.DataFrame(columns=["run", *POINT_COLUMNS])
    if len(runs):
        points = pd.concat(runs["points"].to_dict(), names=["run", None]).reset_index("run")
        points = points[points["agent_steps"] < points["run"].map(runs["end"])]
        points = points.sort_values(["run", "agent_steps"])
        runs = methods.name_games(runs, options.paper)
        table = match_references(table, runs, options.reference)
        runs = methods.one_run_a_seed(methods.name_methods(runs, table, notes), left_out)
        runs = scores.scored(runs, points, options.score_by, bool(options.at_steps), left_out)
    if folders and runs.empty:
        reasons = "".join(f"\n  {printable(f'{what}: {why}')}" for what, why in left_out[:3])
        raise InputError(
            "No run with an evaluation or a finished episode was found under "
            f"{listed(map(str, folders), 3)}. "
            f"Name the folder that `vdqn fit` or `vdqn suite` wrote to.{reasons}"
        )
    if runs.empty:
        runs = runs.assign(failure="", state="", unfinished=False, evaluations=0)
    points = points.assign(**{key: scores.rounded(points[key], n) for key, n in _DIGITS.items()})
    options = dataclasses.replace(options, reference=Path(options.reference).name)
    options = _with_labels(options, _with_published(runs) if options.paper else runs)
    kept = methods.chosen(runs, options.methods)
    trials = read_tuning([saved] if saved else folders, left_out)
    trials = trials[trials["label"].isin(kept["family"])]
    points = points.join(kept[["label", "game", "is_atari"]], on="run", how="inner")
    points = points.assign(frames=points["frames"].where(points["is_atari"])).reset_index(drop=True)
    left_out += kept[["folder", "remarks"]].explode("remarks").dropna().itertuples(index=False)
    study = Study(options, kept, points, table, notes, left_out, trials, saved and saved.resolve())
    labels = dict.fromkeys([*runs["label"], *study.scores["label"]])
    known = {*study.scores["label"], *(study.scores if options.methods else kept)["family"]}
    for name in filter(None, [*options.methods, options.baseline]):
        if name not in known:
            raise InputError(f"{name} is not a method of this report. It has {listed(labels, 20)}.")
    return study


def _with_labels(options: Options, rows: pd.DataFrame) -> Options:
    """With labels in the place of the presets and files that name methods."""
    baseline = options.baseline and next(iter(methods.resolve([options.baseline], rows)), None)
    labels = methods.resolve(options.methods, rows)
    return dataclasses.replace(options, methods=labels, baseline=baseline)


def _with_published(runs: pd.DataFrame) -> pd.DataFrame:
    """Adds Table 4's raw scores on the runs' games; on all its games if it has none of them."""
    table, games = read_table("paper"), set(runs["game"])
    rows = runs.to_dict("records")
    for family, column in PAPER_COLUMNS.items():
        label = f"{family} (published)"
        while (runs["label"] == label).any():
            label += "'"
        rows += [
            {"label": label, "family": family, "game": row["game"], "raw": float(row[column])}
            | {"role": PUBLISHED, "planned_steps": _PUBLISHED_STEPS, "failure": ""}
            for row in [row for row in table if row["game"] in games] or table
        ]
    return pd.DataFrame(rows, columns=runs.columns)
