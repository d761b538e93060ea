"""`curves.csv`, and reading the runs of an earlier report back from it and `scores.csv`.

A run's first row has a JSON object in the column `about`. It holds all that verdicts and figures
need to know and the two tables do not show.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vdqn_lightning.core.errors import InputError, describe
from vdqn_lightning.core.games import Reference
from vdqn_lightning.results.logs import MAX_BYTES, MAX_MAGNITUDE, Series
from vdqn_lightning.results.methods import Method
from vdqn_lightning.results.runs import EXPLORATION_RATE, RETURN, SIGMA, Run
from vdqn_lightning.results.table import Cell, Table

_KEYS = ["label", "game", "seed"]
_SERIES = {"return_mean": RETURN, "sigma": SIGMA, "exploration_rate": EXPLORATION_RATE}
_COLUMNS = [*_KEYS, "agent_steps", "frames", *_SERIES, "about"]
_OF_THE_RUN = {
    **dict.fromkeys(("environment", "role", "status"), str),
    **dict.fromkeys(("steps", "planned_steps", "env_count", "diverged_at"), int),
    **dict.fromkeys(("is_atari", "cuda_graphs"), bool),
}
_OF_THE_REPORT = {"baseline": str, "at_steps": int, "smooth": int}


class SavedReport(NamedTuple):
    runs: list[Run]
    options: dict[str, Any]  # It has those fields of `Options` that the report set.
    references: dict[str, Reference]


def curves_table(
    methods: Sequence[Method], references: Mapping[str, Reference], options: Mapping[str, Any]
) -> Table:
    cells: list[list[Cell]] = []
    for method in methods:
        for run in (run for runs in method.runs.values() for run in runs):
            about = {key: getattr(run, key) for key in _OF_THE_RUN}
            about |= {key: options[key] for key in _OF_THE_REPORT}
            about["reference"] = references.get(run.game)
            given = {key: v for key, v in about.items() if v is not None and v is not False}
            rows: list[list[Cell]] = [[method.name, run.game, run.seed, *p] for p in _points(run)]
            rows[0][-1] = json.dumps(given, separators=(",", ":"))
            cells += rows
    caption = "Each run's evaluations, with the means of σ and the exploration rate up to each."
    return Table("Curves", caption, _COLUMNS, cells)


def _points(run: Run) -> list[list[Cell]]:
    """The columns from `agent_steps` on, for every step at which a series has a value."""
    points: dict[float, list[Cell]] = {}
    for column, key in enumerate(_SERIES.values(), start=2):
        for step, frames, value in np.transpose(run.series[key]).tolist():
            clock: list[Cell] = [int(step), int(frames) if run.is_atari else None]
            points.setdefault(step, [*clock, None, None, None, None])[column] = value
    return [points[step] for step in sorted(points)]


def read_saved(folder: Path) -> SavedReport:
    scores = _read(folder / "scores.csv", [*_KEYS, "raw", "reference", "score_by"])
    curves = dict(iter(_read(folder / "curves.csv", _COLUMNS).groupby(_KEYS)))
    published = scores["score_by"] == "published"
    saved = SavedReport([], {"paper": bool(published.any())}, {})
    for row in scores[~published].to_dict("records"):
        label, game, seed = key = tuple(row[column] for column in _KEYS)
        try:
            if key not in curves:
                raise ValueError("curves.csv has no points for it")
            about = json.loads(max(curves[key]["about"], key=len) or "{}")
            saved.runs.append(_run(folder, row, curves[key], _typed(about, _OF_THE_RUN)))
            saved.options.update(_typed(about, _OF_THE_REPORT))
            if "reference" in about:
                saved.references[game] = Reference(*map(float, about["reference"]))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"Cannot read {label} on {game}, seed {seed}, from the tables in {folder} "
                f"({describe(error)})."
            ) from None
        saved.options.update(reference=row["reference"], score_by=row["score_by"])
    return saved


def _run(folder: Path, row: Mapping[Any, str], points: pd.DataFrame, about: dict[str, Any]) -> Run:
    points = points.assign(frames=points["frames"].replace("", None).fillna(points["agent_steps"]))
    series = {}
    for column, key in _SERIES.items():
        numbers = _finite(points[points[column] != ""][["agent_steps", "frames", column]])
        series[key] = Series(*numbers[np.argsort(numbers[:, 0])].T)
    if not len(series[RETURN].steps):
        raise ValueError("it has no evaluation")
    last = int(series[RETURN].steps[-1])
    return Run(
        path=folder / "curves.csv",
        label=row["label"],
        game=row["game"],
        seed=int(row["seed"]),
        series=series,
        scores={row["score_by"]: float(_finite(row["raw"]))},
        **{"environment": row["game"], "steps": last, "planned_steps": last, **about},
    )


def _finite(texts: Any) -> np.ndarray:
    numbers = np.asarray(texts, dtype=float)
    if not np.all(abs(numbers) < MAX_MAGNITUDE):
        raise ValueError("a number is not finite")
    return numbers


def _typed(about: Any, types: Mapping[str, type]) -> dict[str, Any]:
    given = {key: about[key] for key in types if key in about}
    if wrong := [key for key, value in given.items() if type(value) is not types[key]]:
        raise ValueError(f"{wrong[0]} in the column about has the wrong type")
    return given


def _read(path: Path, columns: list[str]) -> pd.DataFrame:
    """The columns as text, without the apostrophes that keep a spreadsheet from running it."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it must be a file of at most {MAX_BYTES >> 20} MiB")
        frame = pd.read_csv(path, usecols=columns, dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({describe(error)}).") from None
    return frame.replace(re.compile(r"^'(?=\s*[=+\-@])"), "", regex=True)
