"""Runs as Slurm job arrays.

Slurm knows the jobs of one root by their name, whichever command submitted them, and a file says
which job has which run.
"""

import hashlib
import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.suite.config import LaunchConfig
from vdqn_lightning.suite.job import Job
from vdqn_lightning.suite.run import SuiteRun, read_notes
from vdqn_lightning.system.files import replace_text
from vdqn_lightning.system.messages import say, warn

MAX_ARRAY = 1000  # within Slurm's default MaxArraySize
POLL_SECONDS = 15.0
_SAVE_SECONDS = 120  # between the signal and the time limit
_MEMORY_MARGIN = 1.5  # A trained agent's frames compress less well than those of random play.
_JOBS_FILE = "slurm.json"
_RUNNING = ("RUNNING", "COMPLETING")


class SlurmLauncher:
    """Each run is a task of its own, so that Slurm can schedule and requeue it alone."""

    poll_seconds = 0.5  # Slurm itself is asked only every `POLL_SECONDS`.

    def __init__(self, folder: Path, config: LaunchConfig, largest_memory: int) -> None:
        if not shutil.which("sbatch"):
            raise InputError("launcher is slurm, but this machine has no sbatch.")
        self._folder, self._config = folder, config
        self._memory_gb = config.slurm.memory_gb or _MEMORY_MARGIN * largest_memory / 1e9
        self._states: dict[str, str] = {}
        self._next_poll = 0.0

    def active(self) -> dict[str, str]:
        """`queued` or `running`, by the name of each run that has a job."""
        if time.monotonic() >= self._next_poll:
            try:
                self._states = _states(self._folder)
            except RunError as error:
                if not self._next_poll:  # Submitting without knowing could double the jobs.
                    raise
                warn(str(error))
            self._next_poll = time.monotonic() + POLL_SECONDS
        return self._states

    def room(self) -> int:
        return sys.maxsize

    def start(self, runs: Sequence[SuiteRun]) -> None:
        for first in range(0, len(runs), MAX_ARRAY):
            self._submit(runs[first : first + MAX_ARRAY])

    def close(self) -> None:
        if self._states:
            stop = f"`scancel --name {_job_name(self._folder)}` saves and stops them"
            say(f"The jobs stay with Slurm. The same command watches them again, and {stop}.")

    def _submit(self, runs: Sequence[SuiteRun]) -> None:
        slurm = self._config.slurm
        cpus = max(slurm.cpus_for(run.config) for run in runs)
        options = {
            "partition": slurm.partition,
            "account": slurm.account,
            "ntasks": 1,
            "cpus_per_task": cpus,
            "gpus_per_node": int(any(run.config.trainer.accelerator != "cpu" for run in runs)),
            "mem": f"{math.ceil(self._memory_gb * 1024)}M",
            "requeue": True,
        } | slurm.options
        executor = submitit.SlurmExecutor(self._folder, max_num_timeout=slurm.max_requeues)
        executor.update_parameters(
            job_name=_job_name(self._folder),
            time=slurm.time_minutes,
            signal_delay_s=_SAVE_SECONDS,
            array_parallelism=self._config.parallel or MAX_ARRAY,
            stderr_to_stdout=True,
            srun_args=[f"--cpus-per-task={cpus}"],  # Slurm 22.05's srun needs it again.
            additional_parameters={name: value for name, value in options.items() if value},
        )
        threads = {"OMP_NUM_THREADS": str(cpus)}
        work = [Job(run.game, run.config.to_dict(), run.environment | threads) for run in runs]
        try:
            jobs = executor.submit_array(work)
        except (FailedJobError, FailedSubmissionError) as error:
            raise RunError(f"Slurm refused the jobs: {error}") from error
        new = {job.job_id: run.name for job, run in zip(jobs, runs, strict=True)}
        file = self._folder / _JOBS_FILE
        replace_text(file, json.dumps(read_notes(file) | new))
        self._states |= dict.fromkeys(new.values(), "queued")
        say(f"Submitted Slurm job {jobs[0].job_id.partition('_')[0]}, {_job_name(self._folder)}.")


def require_no_jobs(folder: Path) -> None:
    if (folder / _JOBS_FILE).exists() and shutil.which("squeue") and _states(folder):
        raise InputError(
            f"Slurm still has jobs for {folder.parent}. Watch them with `--launcher slurm`, "
            f"or stop them with `scancel --name {_job_name(folder)}`."
        )


def _job_name(folder: Path) -> str:
    return f"vdqn-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:10]}"


def _states(folder: Path) -> dict[str, str]:
    flags = ["--noheader", "--all", "--array", f"--name={_job_name(folder)}", "--format=%i %T"]
    # A user's SQUEUE_STATES or SQUEUE_PARTITION would hide jobs, and Ctrl-C must not end squeue.
    env = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    answer = subprocess.run(
        ["squeue", *flags], capture_output=True, text=True, env=env, start_new_session=True
    )
    if answer.returncode:
        raise RunError(f"Cannot ask Slurm for the suite's jobs: {answer.stderr.strip()}")
    jobs, runs = dict(map(str.split, answer.stdout.splitlines())), read_notes(folder / _JOBS_FILE)
    for job in jobs.keys() - runs.keys():
        raise RunError(
            f"Slurm has job {job} for this run.root, but {folder / _JOBS_FILE} does not say for "
            f"which run. Wait for it, or end it with `scancel {job.partition('_')[0]}`."
        )
    return {runs[job]: "running" if jobs[job] in _RUNNING else "queued" for job in jobs}
