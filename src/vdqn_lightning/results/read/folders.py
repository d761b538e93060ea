"""Finds the runs under some folders, and lists whatever else is there."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from vdqn_lightning.config.yaml_io import read_mapping
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.secrets import HIDDEN, plain_words, public_name
from vdqn_lightning.core.wording import listed
from vdqn_lightning.results.read.runs import Run, read_run

MAX_FOLDERS = 100_000
MANIFEST = ".vdqn-report"  # It lists the files that a report wrote, one a line.
TUNING_FILE = "tuning.csv"
_RUN_FILES = {"run.json", "evaluations.jsonl", "metrics.jsonl"}
_INSIDE_A_RUN = {"checkpoints", "wandb"}
_BESIDE_RUNS = {".suite", ".tuning"}  # A suite's job files, and trials that count in no verdict.

LeftOut = list[tuple[str, str]]  # what, and why


def find_runs(
    roots: Sequence[Path], at_steps: int | None, left_out: LeftOut
) -> tuple[list[Run], Path | None]:
    """The usable runs at any depth or, if there is no run folder, an earlier report's folder."""
    runs, run_folders, reports = [], {}, []
    for folder, files, is_run in list(_walk(roots, left_out)):
        if is_run:
            name = run_folders[folder] = _public_name(folder)
            try:
                runs.append(read_run(folder, name, at_steps))
            except InputError as error:
                why = str(error).replace(f"{folder.absolute()}{os.sep}", "")
                left_out.append((str(folder), plain_words(why)))
        elif "scores.csv" in files and ("curves.csv" in files or folder in roots):
            reports.append(folder)
        elif set(files) - {TUNING_FILE} and MANIFEST not in files:
            left_out.append((str(folder), f"Not part of a run: {listed(sorted(files))}."))
    for folder, name in run_folders.items():
        if name != folder.name:
            left_out[:] = [
                (what.replace(folder.name, name), why.replace(folder.name, name))
                for what, why in left_out
            ]
    named = [folder for folder in reports if folder in roots]
    if run_folders:
        unread = [f for f in named if not any(run.is_relative_to(f) for run in run_folders)]
        why = "A report's tables are read only if no run folder is found."
        left_out += [(str(folder), why) for folder in unread]
        return runs, None
    if len(reports := named or reports) > 1:
        raise InputError(f"Name one report to draw again: {listed(map(str, reports), 3)}.")
    return [], next(iter(reports), None)


def _public_name(run: Path) -> str:
    if "=" not in run.name:
        return run.name
    with suppress(InputError):
        return public_name(run.name, read_mapping(run / "config.yaml", may_be_empty=False))
    return f"{run.name.partition('=')[0]}={HIDDEN}"


def _walk(roots: Sequence[Path], left_out: LeftOut) -> Iterator[tuple[Path, list[str], bool]]:
    """Each folder once, however many names or links lead to it: its files, and if it is a run."""

    def unreadable(error: OSError) -> None:
        left_out.append((error.filename, f"Cannot read it: {error.strerror}."))

    seen: set[str] = set()
    for root in roots:
        if not os.path.isdir(root):  # noqa: PTH112 - never raises
            raise InputError(f"{root} is not a folder. Name run folders, or folders above them.")
        for folder, children, files in os.walk(root, onerror=unreadable, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                children.clear()
                continue
            seen.add(real)
            if len(seen) > MAX_FOLDERS:
                raise InputError(
                    f"More than the limit of {MAX_FOLDERS:,} folders to search, at {folder}. "
                    "Name folders closer to the runs."
                )
            # A config.yaml above other folders belongs to a suite, or to the user.
            is_run = bool(_RUN_FILES & set(files)) or ("config.yaml" in files and not children)
            children[:] = sorted(set(children) - (_INSIDE_A_RUN if is_run else _BESIDE_RUNS))
            yield Path(folder), files, is_run
