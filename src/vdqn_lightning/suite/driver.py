"""Checks a suite, starts the runs that have not finished, and watches them to their end."""

import itertools
import math
import os
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

import pandas as pd

from vdqn_lightning.core.clock import SUITE_UPDATES
from vdqn_lightning.core.errors import InputError, Stopped
from vdqn_lightning.results import Table
from vdqn_lightning.results.read.logs import read_log
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.suite import checks
from vdqn_lightning.suite.local import LocalLauncher, runs_at_once, visible_gpus
from vdqn_lightning.suite.plan import Suite
from vdqn_lightning.suite.progress import Progress, pass_on_warnings
from vdqn_lightning.suite.run import JOBS_FOLDER, SuiteRun, write_error
from vdqn_lightning.suite.slurm import SlurmLauncher, require_no_jobs
from vdqn_lightning.system.memory import in_units
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.system.signals import deferring_stops, stop_signal

Launcher = LocalLauncher | SlurmLauncher


def dry_run(suite: Suite) -> None:
    """Check and list the runs. Writes nothing."""
    checks.check_settings(suite.runs)
    needs, rows = checks.check_parts(suite.runs, suite.config), {}
    for run, need in needs.items():
        state = "running" if run.record().get("status") == "running" else run.outcome()[0]
        rows[run] = state, run.config.train.total_steps, need.memory / 1e9, need.disk / 1e9
    _print_table(rows, ["memory GB", "disk GB"])
    print(f"Disk: up to {in_units(sum(need.disk for need in needs.values()))} in {suite.root}")


def run_suite(suite: Suite, warned: set[str] | None = None) -> bool:
    """Whether every run has finished. A stop signal raises `Stopped`, after the table.

    `warned` holds the runs' warnings that the user has been given, and gets those given now.
    """
    warned = set() if warned is None else warned
    checks.check_settings(suite.runs)
    if not (unfinished := [run for run in suite.runs if not run.is_finished()]):
        return _conclude(suite, {}, warned)
    launcher = _prepare(suite, unfinished)
    _announce_updates(suite.runs)
    with RunFolder(suite.root / JOBS_FOLDER).locked(), deferring_stops():
        with closing(launcher), (progress := Progress(unfinished, warned)).bar:
            _supervise(unfinished, launcher, progress)
        finished = _conclude(suite, launcher.active(), warned)
        if stop_signal():
            raise Stopped(stop_signal())
    return finished


def _prepare(suite: Suite, runs: Sequence[SuiteRun]) -> Launcher:
    needs, folder = checks.check_parts(runs, suite.config), suite.root / JOBS_FOLDER
    disk = sum(needs[run].disk for run in runs if not run.folder.holds_run())
    if disk > (free := shutil.disk_usage(next(filter(os.path.exists, folder.parents))).free):
        warn(f"The runs may take {in_units(disk)} of disk, and {in_units(free)} are free.")
    if suite.config.launcher == "slurm":
        return SlurmLauncher(folder, suite.config, max(need.memory for need in needs.values()))
    require_no_jobs(folder)
    gpus = visible_gpus(runs)
    limit = runs_at_once(suite.config.parallel, needs, len(gpus))
    return LocalLauncher(folder, gpus, limit, suite.config.group_runs)


def _announce_updates(runs: Sequence[SuiteRun]) -> None:
    """The runs of one method on one game can share a compiled update, which may then pay."""
    kinds = {run: (run.game, run.config.method) for run in runs}
    updates = Counter[tuple[str, str]]()
    for run, kind in kinds.items():
        updates[kind] += run.config.train.updates
    for run, kind in kinds.items():
        run.environment[SUITE_UPDATES] = str(updates[kind])


def _supervise(runs: Sequence[SuiteRun], launcher: Launcher, progress: Progress) -> None:
    """Give each run one attempt. One that already has a job is only watched."""
    active = launcher.active()
    progress.under_way |= {run: "queued" for run in runs if run.name in active}
    waiting = [run for run in runs if run.name not in active and not run.is_finished()]
    for run in filter(SuiteRun.is_in_use, waiting):
        say(f"{run.name}: another process is training it; waiting for that to end")
    while (waiting or progress.under_way) and not stop_signal():
        free = (run for run in waiting if not run.is_in_use())
        ready = list(itertools.islice(free, launcher.room()))
        for run in ready:
            run.error_note.unlink(missing_ok=True)
            waiting.remove(run)
            progress.under_way[run] = "queued"
        launcher.start(ready)
        time.sleep(launcher.poll_seconds)
        progress.show(launcher.active())


def _conclude(suite: Suite, active: dict[str, str], warned: set[str]) -> bool:
    rows = {}
    for run in suite.runs:
        pass_on_warnings(run, warned)
        state, cause = (active[run.name], "") if run.name in active else run.outcome()
        if state == "failed":
            say(f"{run.name} failed: {cause}\n  See {run.log}")
        returns = evaluations(run).tolist() or [math.nan]
        rows[run] = state, run.agent_steps(), max(returns), returns[-1]
    _print_table(rows, ["best", "last"])
    states = {state for state, *_ in rows.values()}
    if "waiting" in states and not stop_signal():
        hint = write_error(suite.root) or f"See the logs in {suite.root / JOBS_FOLDER}"
        say(f"Some jobs ended before their run began. {hint}")
    return states == {"finished"}


def evaluations(run: SuiteRun) -> pd.Series:
    """Their mean returns, by step."""
    with suppress(InputError):
        return read_log(run.folder.evaluations, {"mean": "return_mean"})[0]["mean"]
    return pd.Series()


def _print_table(rows: dict[SuiteRun, Any], columns: list[str]) -> None:
    cells = [(run.game, run.config.label, run.config.seed, *row) for run, row in rows.items()]
    frame = pd.DataFrame(cells, columns=["game", "method", "seed", "status", "steps", *columns])
    tally = ", ".join(f"{count:,} {state}" for state, count in Counter(frame["status"]).items())
    print(Table("Runs", f"{tally}.", frame), flush=True)
