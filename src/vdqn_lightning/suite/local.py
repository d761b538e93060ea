"""Runs on this machine, a few at a time."""

import itertools
import os
import pickle
import signal
import time
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import submitit
import torch

from vdqn_lightning.config.schema import named_code
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.suite.checks import Needs
from vdqn_lightning.suite.config import least_cores
from vdqn_lightning.suite.entries import about
from vdqn_lightning.suite.job import Job
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.suite.worker import Worker
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.devices import choose_accelerator
from vdqn_lightning.system.files import replacing
from vdqn_lightning.system.memory import in_units, memory_bytes
from vdqn_lightning.system.signals import blocked

_NO_TIME_LIMIT_MINUTES = 10**8
# A terminal sends these to every process. submitit's controller would kill its run a second later.
_TERMINAL_SIGNALS = (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1)


def visible_gpus(runs: Iterable[SuiteRun]) -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them. Refuses an accelerator that is not here."""
    accelerators = {choose_accelerator(run.config.trainer) for run in runs}
    count = torch.cuda.device_count() if "cuda" in accelerators else 0
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count))))
    return [name.strip() for name in names.split(",")[:count]]


def runs_at_once(parallel: int | None, needs: Needs, gpus: int) -> int:
    """`parallel`, or else one a GPU or as many as the cores take, as far as the memory goes."""
    available, each = memory_bytes(), max(least_cores(run.config) for run in needs)
    largest = sorted(needs, key=lambda run: -needs[run].memory)
    with about(f"{largest[0].title}: "):
        needs[largest[0]].require_room(largest[0].config, available)
    wanted = largest[: parallel or gpus or max(usable_cores() // each, 1)]
    totals = list(itertools.accumulate(needs[run].memory for run in wanted))
    if parallel and totals[-1] > available:
        raise InputError(
            f"{len(totals)} runs at once would take about {in_units(totals[-1])} of memory, but "
            f"{in_units(available)} are available. Lower `parallel` or replay.capacity."
        )
    return sum(total <= available for total in totals)


@dataclass(eq=False)
class _Process:
    """The suite's side of a `Worker`."""

    job: submitit.Job[None]
    inbox: Path
    gpu: str
    is_shared: bool  # whether it may take further runs
    run_name: str = ""  # its latest run; empty once it has been told to end

    def terminate(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(int(self.job.job_id), signal.SIGTERM)


@dataclass
class LocalLauncher:
    """Hands each run to a worker that has become idle, or else to a new one."""

    folder: Path
    gpus: list[str]
    limit: int
    group_runs: bool | None = None
    _processes: list[_Process] = field(default_factory=list)
    _busy: list[_Process] = field(default_factory=list)
    poll_seconds = 0.05

    def active(self) -> dict[str, str]:
        for process in [process for process in self._processes if process.job.done()]:
            self._processes.remove(process)
            process.inbox.unlink(missing_ok=True)
        self._busy = [process for process in self._processes if process.inbox.exists()]
        return {process.run_name: "running" for process in self._busy}

    def room(self) -> int:
        return self.limit - len(self._busy)

    def start(self, runs: Sequence[SuiteRun]) -> None:
        """Workers that are still idle afterwards are ended, which frees their memory."""
        idle = [each for each in self._processes if each.run_name and each not in self._busy]
        # They are not set through `trainer.threads`, which a resumed run may not change.
        threads = os.environ.get("OMP_NUM_THREADS", str(max(usable_cores() // self.limit, 1)))
        for run in runs:
            gpus = [] if run.config.trainer.accelerator == "cpu" else self.gpus
            gpu = min(gpus, key=[process.gpu for process in self._busy].count, default="")
            # Users' code may keep state in its modules, which one run would leave to the next.
            is_shared = not named_code(run.config) if self.group_runs is None else self.group_runs
            fitting = (each for each in idle if is_shared and each.is_shared and each.gpu == gpu)
            if process := next(fitting, None):
                idle.remove(process)
            else:
                process = self._start_worker(gpu, is_shared)
            environment = run.environment | {
                "OMP_NUM_THREADS": threads,
                "CUDA_VISIBLE_DEVICES": gpu,
            }
            with replacing(process.inbox) as file:
                pickle.dump(Job(run.game, run.config.to_dict(), environment), file)
            process.run_name = run.name
            self._busy.append(process)
        for process in idle:
            process.run_name = ""
            process.terminate()

    def close(self) -> None:
        """The signal is repeated, since submitit drops one that comes while a job starts."""
        self.active()
        self.start([])
        while self._processes:
            for process in self._processes:
                if process.run_name:
                    process.terminate()
            time.sleep(self.poll_seconds)
            self.active()

    def _start_worker(self, gpu: str, is_shared: bool) -> _Process:
        inbox = self.folder / f"{uuid.uuid4().hex}.inbox"
        executor = submitit.LocalExecutor(self.folder)
        executor.update_parameters(timeout_min=_NO_TIME_LIMIT_MINUTES, stderr_to_stdout=True)
        with blocked(_TERMINAL_SIGNALS):
            job = executor.submit(Worker(inbox, os.getpid()))
        self._processes.append(_Process(job, inbox, gpu, is_shared))
        return self._processes[-1]
