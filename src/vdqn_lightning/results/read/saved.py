"""`curves.csv`, and reading the runs of an earlier report back from it and `scores.csv`.

A run's first row has a JSON object in the column `about`. It holds all that verdicts and figures
need to know and the two tables do not show.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vdqn_lightning.config.migrations import split_label
from vdqn_lightning.core.errors import InputError, describe
from vdqn_lightning.core.games import TABLES, Reference
from vdqn_lightning.results.read.logs import MAX_BYTES, MAX_MAGNITUDE
from vdqn_lightning.results.read.runs import METRICS, POINT_COLUMNS, RARE_METRICS, Run

_KEYS = ["label", "game", "seed"]
_COLUMNS = [*_KEYS, *POINT_COLUMNS, "about"]
_OF_THE_RUN = {
    **dict.fromkeys(("family", "environment", "role", "status", "other_exploration"), str),
    **dict.fromkeys(("steps", "planned_steps", "env_count", "diverged_at", "nonfinite_at"), int),
    **dict.fromkeys(("is_atari", "is_atari100k", "cuda_graphs"), bool),
    "speed": float,
    "warnings": list,
}
_OF_THE_REPORT = {"baseline": str, "methods": list, "at_steps": int, "smooth": int}


def curves_frame(
    runs: pd.DataFrame,
    points: pd.DataFrame,
    references: Mapping[str, Reference],
    options: Mapping[str, Any],
) -> pd.DataFrame:
    """A run without points has one row, for its `about`."""

    def about(run: Mapping[Any, Any]) -> str:
        known = {k: kind(run[k]) for k, kind in _OF_THE_RUN.items() if np.all(pd.notna(run[k]))}
        known |= {key: options[key] for key in _OF_THE_REPORT}
        known["reference"] = references.get(run["game"])
        return json.dumps({k: value for k, value in known.items() if value}, separators=(",", ":"))

    described = runs.assign(about=[about(run) for run in runs.to_dict("records")])
    rows = described[[*_KEYS, "about"]].join(points.set_index("run")[POINT_COLUMNS])
    rows["about"] = rows["about"].mask(rows.index.duplicated())
    absent = [name for name in RARE_METRICS if rows[name].isna().all()]
    return rows[_COLUMNS].drop(columns=absent).astype({"agent_steps": "Int64", "frames": "Int64"})


def read_saved(folder: Path) -> tuple[list[Run], dict[str, Any], dict[str, Reference]]:
    """The runs, the report's options and its reference scores. `scores.csv` may stand alone."""
    scores = read_texts(
        folder / "scores.csv", [*_KEYS, "raw", "normalized", "reference", "score_by"]
    )
    is_published = scores["score_by"] == "published"
    curves = scores.reindex(columns=_COLUMNS, fill_value="")
    if (folder / "curves.csv").exists():
        curves = read_texts(folder / "curves.csv", _COLUMNS, METRICS)
    by_run = dict(iter(curves.groupby(_KEYS)))
    runs, references = [], {}
    options: dict[str, Any] = {"paper": bool(is_published.any())}
    for label, game, seed, raw, percent, reference, score_by in scores[~is_published].to_numpy():
        try:
            if (rows := by_run.get((label, game, seed))) is None:
                raise ValueError("curves.csv has no points for it")
            text = max(rows["about"], key=len)
            about: Any = (
                json.loads(text) if text else {"is_atari": bool(percent) and reference in TABLES}
            )
            points = pd.DataFrame(_numbers(rows[POINT_COLUMNS]), columns=POINT_COLUMNS)
            run = Run(
                str(folder),
                label,
                game,
                int(seed),
                points,
                environment=game,
                raw=float(_numbers(raw)),
            )
            vars(run).update(_typed(about, _OF_THE_RUN))
            run.family = run.family or split_label(label)[0]  # Earlier formats have none.
            runs.append(run)
            options |= _typed(about, _OF_THE_REPORT) | {
                "reference": reference,
                "score_by": score_by,
            }
            if "reference" in about:
                references[game] = Reference(*map(float, about["reference"]))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"Cannot read {label} on {game}, seed {seed}, from the tables in {folder} "
                f"({describe(error)})."
            ) from None
    return runs, options, references


def _numbers(texts: Any) -> Any:
    """An empty cell is NaN."""
    is_empty = np.asarray(texts) == ""
    numbers = np.where(is_empty, "nan", texts).astype(float)
    if not np.all(is_empty | (abs(numbers) < MAX_MAGNITUDE)):
        raise ValueError("a number is not finite")
    return numbers


def _typed(about: Any, types: Mapping[str, type]) -> dict[str, Any]:
    given = {key: about[key] for key in types if key in about}
    if wrong := [key for key, value in given.items() if type(value) is not types[key]]:
        raise ValueError(f"{wrong[0]} in the column about has the wrong type")
    return {k: list(map(str, value)) if types[k] is list else value for k, value in given.items()}


def read_texts(path: Path, columns: list[str], optional: Iterable[str] = ()) -> pd.DataFrame:
    """The columns as text, without the apostrophes that keep a spreadsheet from running it."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it must be a file of at most {MAX_BYTES >> 20} MiB")
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        frame = frame.assign(**{name: "" for name in optional if name not in frame})[columns]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"Cannot read {path} ({describe(error)}).") from None
    return frame.replace(r"^'(\s*[=+\-@])", r"\1", regex=True)
