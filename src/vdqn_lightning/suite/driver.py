"""Checks a suite, starts the runs that have not finished, and watches them to their end."""

import fcntl
import itertools
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from vdqn_lightning.core.errors import InputError, Stopped
from vdqn_lightning.results.wording import counted
from vdqn_lightning.suite import checks, tables
from vdqn_lightning.suite.local import LocalLauncher, Machine
from vdqn_lightning.suite.plan import Suite
from vdqn_lightning.suite.progress import Progress
from vdqn_lightning.suite.run import JOBS_FOLDER, SuiteRun, write_error
from vdqn_lightning.suite.slurm import SlurmLauncher, require_no_jobs
from vdqn_lightning.system.memory import in_units
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.system.signals import deferring_stops, stop_signal

Launcher = LocalLauncher | SlurmLauncher


def dry_run(suite: Suite) -> None:
    """Check and list the runs. Writes nothing."""
    checks.check_settings(suite.runs)
    print(tables.plan_table(checks.check_parts(suite.runs, suite.config), suite.root))


def run_suite(suite: Suite, said: set[str] | None = None) -> bool:
    """Whether every run has finished. A stop signal raises `Stopped`, after the table.

    `said` holds the runs' warnings that the user has been given, and gets those given now.
    """
    checks.check_settings(suite.runs)
    with closing(Progress(suite.runs, set() if said is None else said)) as progress:
        if not (unfinished := [run for run in suite.runs if not run.is_finished()]):
            return _conclude(suite, {})
        launcher = _prepare(suite, unfinished)
        with _only_suite_in(suite.root), deferring_stops():
            with closing(launcher):
                _supervise(unfinished, launcher, progress)
            progress.close()
            finished = _conclude(suite, launcher.active())
            if stop_signal():
                raise Stopped(stop_signal())
    return finished


def _prepare(suite: Suite, runs: Sequence[SuiteRun]) -> Launcher:
    say(f"Checking {counted(len(runs), 'unfinished run')} in {suite.root}")
    needs, folder = checks.check_parts(runs, suite.config), suite.root / JOBS_FOLDER
    disk = sum(needs[run].disk for run in runs if not run.folder.holds_run())
    if disk > (free := shutil.disk_usage(next(filter(os.path.exists, folder.parents))).free):
        warn(f"The runs may take {in_units(disk)} of disk, and {in_units(free)} are free.")
    if suite.config.launcher == "slurm":
        return SlurmLauncher(folder, suite.config, max(need.memory for need in needs.values()))
    require_no_jobs(folder)
    machine = Machine.find(runs)
    limit = machine.runs_at_once(suite.config.parallel, needs)
    return LocalLauncher(folder, machine, limit, suite.config.group_runs)


@contextmanager
def _only_suite_in(root: Path) -> Iterator[None]:
    try:
        (root / JOBS_FOLDER).mkdir(parents=True, exist_ok=True)
        file = (root / JOBS_FOLDER / "lock").open("a")
    except OSError as error:
        raise InputError(f"Cannot write to {root}: {error.strerror}. Check run.root.") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another `vdqn suite` is at work in {root}.") from None
        yield


def _supervise(runs: Sequence[SuiteRun], launcher: Launcher, progress: Progress) -> None:
    """Give each run one attempt. One that already has a job is only watched."""
    active = launcher.active()
    waiting = [run for run in runs if run.name not in active and not run.is_finished()]
    for run in filter(SuiteRun.is_in_use, waiting):
        say(f"{run.name}: another process is training it; waiting for that to end")
    while not stop_signal():
        progress.show(active := launcher.active())
        if not waiting and active.keys().isdisjoint(run.name for run in runs):
            return
        free = (run for run in waiting if not run.is_in_use())
        ready = list(itertools.islice(free, launcher.room()))
        for run in ready:
            run.error_note.unlink(missing_ok=True)
            waiting.remove(run)
        launcher.start(ready)
        progress.started(ready)
        time.sleep(launcher.poll_seconds)


def _conclude(suite: Suite, active: dict[str, str]) -> bool:
    outcomes = {r: (active[r.name], "") if r.name in active else r.outcome() for r in suite.runs}
    states = {run: state for run, (state, _) in outcomes.items()}
    print(tables.outcome_table(states), flush=True)
    for run, (state, cause) in outcomes.items():
        if state == "failed":
            say(f"{run.name} failed: {cause}\n  See {run.log}")
    if "waiting" in states.values() and not stop_signal():
        hint = write_error(suite.root) or f"See the logs in {suite.root / JOBS_FOLDER}"
        say(f"Some jobs ended before their run began. {hint}")
    finished = set(states.values()) == {"finished"}
    if not (finished or active):
        say("The same command goes on with the runs that have not finished.")
    return finished
