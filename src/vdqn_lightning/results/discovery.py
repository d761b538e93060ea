"""Finds the runs under some folders, and lists whatever else is there."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results.output import MANIFEST
from vdqn_lightning.results.runs import Run, read_run
from vdqn_lightning.results.wording import listed

MAX_FOLDERS = 100_000
SAVED_TABLES = {"scores.csv", "curves.csv"}
_RUN_FILES = {"run.json", "evaluations.jsonl", "metrics.jsonl"}
_INSIDE_A_RUN = {"checkpoints", "wandb"}
_BESIDE_RUNS = {".suite"}  # `vdqn suite` keeps its jobs' files here.


class Omission(NamedTuple):
    what: str
    why: str


class Found(NamedTuple):
    runs: list[Run]
    omissions: list[Omission]  # Runs come first, and other files last.
    saved: Path | None  # The folder of an earlier report's tables, if there is no run folder.


def find_runs(roots: Sequence[Path], at_steps: int | None) -> Found:
    """The usable runs at any depth, and what is left out."""
    for root in roots:
        if not os.path.isdir(root):  # noqa: PTH112 - never raises
            raise InputError(
                f"{root} is not a folder. Name run folders, or folders that hold them."
            )
    runs, run_folders, reports, other_files = [], [], [], []
    unusable: list[Omission] = []
    for folder, files, is_run in list(_walk(roots, unusable)):
        if is_run:
            run_folders.append(folder)
            try:
                runs.append(read_run(folder, at_steps))
            except InputError as error:
                why = str(error).replace(f"{folder.absolute()}{os.sep}", "")
                unusable.append(Omission(str(folder), why))
        elif SAVED_TABLES.issubset(files):
            reports.append(folder)
        elif files and MANIFEST not in files:
            other_files.append(Omission(str(folder), f"Not part of a run: {listed(files)}."))
    named = [folder for folder in reports if folder in roots]
    if run_folders:
        other_files += [
            Omission(str(folder), "A report's tables are read only if no run folder is found.")
            for folder in named
            if not any(run.is_relative_to(folder) for run in run_folders)
        ]
        return Found(runs, unusable + other_files, None)
    if len(reports := named or reports) > 1:
        raise InputError(f"Name one report to draw again: {listed(map(str, reports), 3)}.")
    return Found([], unusable + other_files, next(iter(reports), None))


def _walk(
    roots: Iterable[Path], unreadable: list[Omission]
) -> Iterator[tuple[Path, list[str], bool]]:
    """Each folder once, however many names or links lead to it: its files, and if it is a run."""
    seen: set[Path] = set()
    pending = list(roots)[::-1]
    while pending:
        folder = pending.pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        if len(seen) > MAX_FOLDERS:
            raise InputError(
                f"More than the limit of {MAX_FOLDERS:,} folders to search, at {folder}. "
                "Name folders closer to the runs."
            )
        try:
            names = sorted(entry.name for entry in folder.iterdir())
        except OSError as error:
            unreadable.append(Omission(str(folder), f"Cannot read it: {error.strerror}."))
            continue
        children = {name for name in names if os.path.isdir(folder / name)}  # noqa: PTH112
        files = [name for name in names if name not in children]
        # A config.yaml above other folders belongs to a suite, or to the user.
        is_run = bool(_RUN_FILES.intersection(files)) or ("config.yaml" in files and not children)
        yield folder, files, is_run
        below = children - (_INSIDE_A_RUN if is_run else _BESIDE_RUNS)
        pending += [folder / name for name in sorted(below, reverse=True)]
