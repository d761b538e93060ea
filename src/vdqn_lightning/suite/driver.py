"""Checks a suite, starts the runs that have not finished, and watches them to their end."""

import fcntl
import itertools
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

from vdqn_lightning.core.errors import InputError, Stopped
from vdqn_lightning.results.wording import counted
from vdqn_lightning.suite import checks, slurm, tables
from vdqn_lightning.suite.local import LocalLauncher, Machine
from vdqn_lightning.suite.plan import Suite
from vdqn_lightning.suite.progress import Progress
from vdqn_lightning.suite.run import JOBS_FOLDER, SuiteRun
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.system.signals import deferring_stops, stop_signal


class Launcher(Protocol):
    poll_seconds: float

    def active(self) -> Mapping[str, str]:
        """`queued` or `running`, by the name of each run that has a job."""

    def room(self) -> int:
        """How many more runs it can take now."""

    def start(self, runs: Sequence[SuiteRun]) -> None: ...

    def stop(self) -> None:
        """Return once the command may end."""


def dry_run(suite: Suite) -> None:
    """Check and list the runs. Writes nothing."""
    _check_settings(suite)
    say(f"Checking {counted(len(suite.runs), 'run')}")
    needs = checks.check_parts(suite.runs, suite.config)
    print(tables.plan_table(needs))
    print(
        f"\nMemory: up to {max(own.memory for own in needs.values()) / 1e9:,.1f} GB a run. "
        f"Disk: up to {sum(own.disk for own in needs.values()) / 1e9:,.2f} GB in {suite.root}"
    )


def run_suite(suite: Suite) -> bool:
    """Whether every run has finished. A stop signal raises `Stopped`, after the table."""
    _check_settings(suite)
    unfinished = [run for run in suite.runs if not run.is_finished()]
    if not unfinished:
        return _conclude(suite, {})
    launcher = _prepare(suite, unfinished)
    with _only_suite_in(suite.root), deferring_stops():
        if suite.config.launcher == "local":
            _require_nothing_on_slurm(suite.root)
        try:
            with closing(Progress(suite.runs)) as progress:
                _supervise(unfinished, launcher, progress)
        finally:
            launcher.stop()
        finished = _conclude(suite, launcher.active())
        if stop_signal():
            raise Stopped(stop_signal())
    return finished


def _check_settings(suite: Suite) -> None:
    checks.check_folders(suite.runs)
    checks.warn_of_equal_methods(suite.runs)


def _prepare(suite: Suite, runs: Sequence[SuiteRun]) -> Launcher:
    on_slurm, folder = suite.config.launcher == "slurm", suite.root / JOBS_FOLDER
    if on_slurm:
        slurm.require_slurm()
    say(f"Checking {counted(len(runs), 'unfinished run')} in {suite.root}")
    needs = checks.check_parts(runs, suite.config)
    _warn_of_disk(suite.root, sum(needs[run].disk for run in runs if not run.folder.holds_run()))
    memory = [own.memory for own in needs.values()]
    if on_slurm:
        return slurm.SlurmLauncher(folder, suite.config, memory)
    machine = Machine.find(runs)
    checks.require_room(needs, machine.memory_bytes)
    limit = machine.runs_at_once(suite.config.parallel, memory)
    return LocalLauncher(folder, machine, limit, suite.config.group_runs)


def _warn_of_disk(root: Path, needed: int) -> None:
    free = shutil.disk_usage(next(filter(os.path.exists, (root, *root.parents)))).free
    if needed > free:
        warn(f"The runs may take {needed / 1e9:,.1f} GB of disk; {free / 1e9:,.1f} GB are free.")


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


def _require_nothing_on_slurm(root: Path) -> None:
    queue = slurm.Queue(root / JOBS_FOLDER)
    if queue.was_used() and shutil.which("squeue") and queue.states():
        raise InputError(
            f"Slurm still has jobs for {root}. Watch them with `--launcher slurm`, "
            f"or stop them with `scancel --name {queue.job_name}`."
        )


def _supervise(runs: Sequence[SuiteRun], launcher: Launcher, progress: Progress) -> None:
    """Give each run one attempt. One that already has a job is only watched."""
    active = launcher.active()
    waiting = [run for run in runs if run.name not in active and not run.is_finished()]
    for run in filter(SuiteRun.is_in_use, waiting):
        say(f"{run.name}: another process is training it; waiting for that to end")
    while not stop_signal():
        active = launcher.active()
        progress.show(active)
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


def _conclude(suite: Suite, active: Mapping[str, str]) -> bool:
    outcomes = {
        run: (active[run.name], "") if run.name in active else run.outcome() for run in suite.runs
    }
    states = {run: state for run, (state, _) in outcomes.items()}
    print(tables.outcome_table(suite.runs, states), flush=True)
    for run, (state, cause) in outcomes.items():
        if state == "failed":
            say(f"{run.name} failed: {cause}\n  See {run.log}")
    if "waiting" in states.values() and not stop_signal():
        say(f"Some jobs ended before their run began. See the logs in {suite.root / JOBS_FOLDER}")
    finished = set(states.values()) == {"finished"}
    if not (finished or active):
        say("The same command goes on with the runs that have not finished.")
    return finished
