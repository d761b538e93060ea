"""Runs as Slurm job arrays."""

import hashlib
import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from vdqn_lightning.core.errors import InputError, RunError, describe
from vdqn_lightning.suite.config import SuiteConfig
from vdqn_lightning.suite.job import Job
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.files import replace_text
from vdqn_lightning.system.messages import say, warn

MAX_ARRAY = 1000  # within Slurm's default MaxArraySize
POLL_SECONDS = 15.0
_SAVE_SECONDS = 120  # between the signal and the time limit
_MEMORY_MARGIN = 1.5  # A trained agent's frames compress less well than those of random play.


def require_slurm() -> None:
    for command in ("sbatch", "squeue", "srun"):
        if not shutil.which(command):
            raise InputError(f"launcher is slurm, but this machine has no {command}.")


class Queue:
    """The jobs that Slurm has for the runs under one root, whichever command submitted them.

    Slurm knows them by their name, and a file says which job has which run.
    """

    def __init__(self, folder: Path) -> None:
        self.job_name = f"vdqn-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:10]}"
        self._file = folder / "slurm.json"

    def was_used(self) -> bool:
        return self._file.exists()

    def remember(self, run_by_job: Mapping[str, str]) -> None:
        replace_text(self._file, json.dumps({**self._run_by_job(), **run_by_job}, indent=2))

    def states(self) -> dict[str, str]:
        """`queued` or `running`, by the name of the run."""
        command = ["squeue", "--noheader", "--all", "--array", f"--name={self.job_name}"]
        # A user's SQUEUE_STATES or SQUEUE_PARTITION would hide jobs.
        env = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        answer = subprocess.run(
            [*command, "--format=%i %T"],
            capture_output=True,
            text=True,
            env=env,
            start_new_session=True,  # Ctrl-C must not end it.
        )
        if answer.returncode:
            raise RunError(f"Cannot ask Slurm for the suite's jobs: {answer.stderr.strip()}")
        run_by_job, states = self._run_by_job(), {}
        for job, state in map(str.split, answer.stdout.splitlines()):
            if job not in run_by_job:
                raise RunError(
                    f"Slurm has job {job} for this run.root, but {self._file} does not say for "
                    f"which run. Wait for it, or end it with `scancel {job.partition('_')[0]}`."
                )
            states[run_by_job[job]] = "running" if state in ("RUNNING", "COMPLETING") else "queued"
        return states

    def _run_by_job(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._file.read_bytes())) if self.was_used() else {}
        except (ValueError, TypeError) as error:
            raise InputError(f"Cannot read {self._file} ({describe(error)}). Remove it.") from error


class SlurmLauncher:
    """Each run is a task of its own, so that Slurm can schedule and requeue it alone."""

    poll_seconds = 0.5  # Slurm itself is asked only every `POLL_SECONDS`.

    def __init__(self, folder: Path, config: SuiteConfig, memory_needs: Sequence[int]) -> None:
        self._folder = folder
        self._config = config
        self._memory_gb = config.slurm.memory_gb or _MEMORY_MARGIN * max(memory_needs) / 1e9
        self._queue = Queue(folder)
        self._states: dict[str, str] | None = None
        self._next_poll = 0.0

    def active(self) -> Mapping[str, str]:
        if self._states is None or time.monotonic() >= self._next_poll:
            try:
                self._states = self._queue.states()
            except RunError as error:
                if self._states is None:  # Submitting without knowing could double the jobs.
                    raise
                warn(str(error))
            self._next_poll = time.monotonic() + POLL_SECONDS
        return dict(self._states)

    def room(self) -> int:
        return sys.maxsize

    def start(self, runs: Sequence[SuiteRun]) -> None:
        for first in range(0, len(runs), MAX_ARRAY):
            self._submit(runs[first : first + MAX_ARRAY])

    def stop(self) -> None:
        if self._states:
            say(
                "The jobs stay with Slurm. The same command watches them again, and "
                f"`scancel --name {self._queue.job_name}` saves and stops them."
            )

    def _submit(self, runs: Sequence[SuiteRun]) -> None:
        slurm = self._config.slurm
        needs_gpu = any(run.config.trainer.accelerator != "cpu" for run in runs)
        options = {
            "partition": slurm.partition,
            "account": slurm.account,
            "ntasks": 1,
            "cpus_per_task": slurm.cpus,
            "gpus_per_node": int(needs_gpu),
            "mem": f"{math.ceil(self._memory_gb * 1024)}M",
            "requeue": True,
            **slurm.options,
        }
        executor = submitit.SlurmExecutor(self._folder, max_num_timeout=slurm.max_requeues)
        executor.update_parameters(
            job_name=self._queue.job_name,
            time=slurm.time_minutes,
            signal_delay_s=_SAVE_SECONDS,
            array_parallelism=self._config.parallel or MAX_ARRAY,
            stderr_to_stdout=True,
            srun_args=[f"--cpus-per-task={slurm.cpus}"],  # Slurm 22.05's srun needs it again.
            additional_parameters={name: value for name, value in options.items() if value},
        )
        threads = {"OMP_NUM_THREADS": str(slurm.cpus)}
        try:
            jobs = executor.submit_array([Job(r.game, r.config.to_dict(), threads) for r in runs])
        except (FailedJobError, FailedSubmissionError) as error:
            raise RunError(f"Slurm refused the jobs: {error}") from error
        self._queue.remember({job.job_id: run.name for job, run in zip(jobs, runs, strict=True)})
        self._states = {**(self._states or {}), **{run.name: "queued" for run in runs}}
        say(f"Submitted Slurm job {jobs[0].job_id.partition('_')[0]}, {self._queue.job_name}.")
