"""A run's score, and that of a run which has none to be trusted."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from vdqn_lightning.results.read.folders import LeftOut
from vdqn_lightning.results.read.runs import Run

FINAL_EVALUATIONS = 5
TRAINING = "training"  # the score that nobody can ask for
SCORES: dict[str, tuple[str, Any]] = {
    "final": (
        f"the mean of its last {FINAL_EVALUATIONS} evaluations (the later half, in a short run)",
        lambda returns: returns.iloc[len(returns) // 2 :].tail(FINAL_EVALUATIONS).mean(),
    ),
    "area": ("the mean of all its evaluations", "mean"),
    "best": ("its best evaluation", "max"),
    "last": ("its last evaluation", "last"),
    TRAINING: (
        "the mean of its latest returns in training, since no run has an evaluation yet",
        lambda returns: returns.tail(FINAL_EVALUATIONS).mean(),
    ),
}


def with_returns(runs: list[Run], left_out: LeftOut) -> tuple[list[Run], bool]:
    """The runs to report on, and whether their returns are training's, as none has others."""
    in_training = [run.training_points for run in runs if run.training_points is not None]
    if len(in_training) == len(runs) and any(own["return_mean"].count() for own in in_training):
        return [replace(run, points=own) for run, own in zip(runs, in_training, strict=True)], True
    for run in runs:
        if not run.awaits_evaluation:
            why = " ".join([f"It has no evaluation ({run.status}).", *run.remarks])
            left_out.append((run.folder, why))
    return [run for run in runs if run.awaits_evaluation], False


def cut(runs: pd.DataFrame, steps: int, left_out: LeftOut) -> pd.DataFrame:
    """The runs as they stood at `steps`, and the `end` of their points.

    A run that was never meant to get so far has not failed, and is left out.
    """
    is_meant = runs[["planned_steps", "steps"]].max(axis=1) >= steps
    for name, planned in runs.loc[~is_meant, ["name", "planned_steps"]].to_numpy():
        left_out.append((name, f"It was set to {planned:,} of the {steps:,} steps asked for."))
    runs = runs[is_meant]
    # The clock moves by env.count, so the evaluation due at a step can fall just after it.
    end = runs["env_count"] + steps
    events = {key: runs[key].where(runs[key] < end) for key in ("diverged_at", "nonfinite_at")}
    return runs.assign(
        steps=runs["steps"].clip(upper=steps), planned_steps=steps, end=end, **events
    )


def scored(
    runs: pd.DataFrame, points: pd.DataFrame, score_by: str, is_cut: bool, left_out: LeftOut
) -> pd.DataFrame:
    """The runs with their `raw` scores. One with a `failure` has the worst score of its game.

    To drop it would help the method that fails, and so might the score that it had by then.
    """
    returns = points.dropna(subset="return_mean").groupby("run")["return_mean"]
    evaluations = returns.size().reindex(runs.index, fill_value=0)
    # With the digits of scores.csv, that file gives the same verdicts again.
    raw = runs["raw"].fillna(rounded(returns.agg(SCORES[score_by][1]), 12))
    is_short = runs["steps"] < runs["planned_steps"]
    failures = {
        "had an evaluation that is not finite": runs["nonfinite_at"].notna(),
        "failed": is_short & runs["status"].str.startswith("failed"),
        "fell short of --at_steps": is_short & is_cut,
        "did not reach an evaluation": is_short & (evaluations == 0),
    }
    failure = np.select(list(failures.values()), list(failures), "")
    raw = raw.mask(failure != "", raw.groupby(runs["game"]).transform("min"))
    for name, status in runs.loc[raw.isna(), ["name", "status"]].to_numpy():
        limit = " within --at_steps" if is_cut else ""
        left_out.append((name, f"It has no evaluation{limit} ({status})."))
    state = runs["status"].mask(is_short & (runs["status"] == "finished"), "ended early")
    state += [f"; Q diverged at {n:,.0f} steps" if n > 0 else "" for n in runs["diverged_at"]]
    runs = runs.assign(raw=raw, failure=failure, unfinished=is_short & (failure == ""))
    return runs.assign(state=state, evaluations=evaluations).dropna(subset="raw")


def rounded(values: pd.Series, digits: int) -> pd.Series:
    """To that many significant digits."""
    return values.map(lambda value: float(f"{value:.{digits}g}")).astype(float)
