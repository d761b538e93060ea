"""Runs on this machine, a few at a time."""

import os
import pickle
import signal
import time
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import submitit

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.runs import stored
from vdqn_lightning.suite.job import Job
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.suite.worker import Worker
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.files import replacing
from vdqn_lightning.system.messages import say

_NO_TIME_LIMIT_MINUTES = 10**8
# A terminal sends these to every process. submitit's controller would kill its run a second later.
_TERMINAL_SIGNALS = (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1)


@dataclass(frozen=True)
class Machine:
    cores: int
    memory_bytes: int
    gpus: tuple[str, ...]  # as CUDA_VISIBLE_DEVICES names them

    @classmethod
    def find(cls, runs: Sequence[SuiteRun]) -> Self:
        """Refuses an accelerator that is not here."""
        import torch

        from vdqn_lightning.system import devices, memory

        trainers = {run.config.trainer.accelerator: run.config.trainer for run in runs}
        uses_cuda = "cuda" in list(map(devices.choose_accelerator, trainers.values()))
        gpus = visible_gpus(torch.cuda.device_count() if uses_cuda else 0)
        return cls(usable_cores(), memory.memory_bytes(), gpus)

    def runs_at_once(self, parallel: int | None, memory_needs: Sequence[int]) -> int:
        """`parallel`, or else one a GPU or a core as far as the memory goes."""
        largest = sorted(memory_needs, reverse=True)[: parallel or len(self.gpus) or self.cores]
        while parallel is None and len(largest) > 1 and sum(largest) > self.memory_bytes:
            largest.pop()
        if sum(largest) > self.memory_bytes:
            raise InputError(
                f"{len(largest)} runs at once would take about {sum(largest) / 1e9:,.1f} GB of "
                f"memory, but {self.memory_bytes / 1e9:,.1f} GB are available. "
                "Lower `parallel` or replay.capacity."
            )
        return len(largest)


def visible_gpus(count: int) -> tuple[str, ...]:
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count))))
    return tuple(name.strip() for name in names.split(",")[:count])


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


class LocalLauncher:
    """Hands each run to a worker that has become idle, or else to a new one."""

    poll_seconds = 0.05

    def __init__(
        self, folder: Path, machine: Machine, limit: int, group_runs: bool | None = None
    ) -> None:
        self._folder = folder
        self._machine = machine
        self._limit = limit
        self._group_runs = group_runs
        self._processes: list[_Process] = []
        self._busy: list[_Process] = []

    def active(self) -> Mapping[str, str]:
        for process in [process for process in self._processes if process.job.done()]:
            self._processes.remove(process)
            process.inbox.unlink(missing_ok=True)
        self._busy = [process for process in self._processes if process.inbox.exists()]
        return {process.run_name: "running" for process in self._busy}

    def room(self) -> int:
        return self._limit - len(self._busy)

    def start(self, runs: Sequence[SuiteRun]) -> None:
        """Workers that are still idle afterwards are ended, which frees their memory."""
        idle = [each for each in self._processes if each.run_name and each not in self._busy]
        for run in runs:
            gpu, is_shared = self._idlest_gpu(run), self._may_share(run)
            fitting = (each for each in idle if is_shared and each.is_shared and each.gpu == gpu)
            if process := next(fitting, None):
                idle.remove(process)
            else:
                process = self._start_worker(gpu, is_shared)
            environment = {"OMP_NUM_THREADS": self._threads(), "CUDA_VISIBLE_DEVICES": gpu}
            with replacing(process.inbox) as file:
                pickle.dump(Job(run.game, run.config.to_dict(), environment), file)
            process.run_name = run.name
            self._busy.append(process)
        for process in idle:
            process.run_name = ""
            process.terminate()

    def stop(self) -> None:
        """The signal is repeated, since submitit drops one that comes while a job starts."""
        if self.active():
            say("Stopping: each run is saving.")
        self.start([])
        while self._processes:
            for process in self._processes:
                if process.run_name:
                    process.terminate()
            time.sleep(self.poll_seconds)
            self.active()

    def _may_share(self, run: SuiteRun) -> bool:
        """Users' code may keep state in its modules, which one run would leave to the next."""
        return not stored.named_code(run.config) if self._group_runs is None else self._group_runs

    def _start_worker(self, gpu: str, is_shared: bool) -> _Process:
        inbox = self._folder / f"{uuid.uuid4().hex}.inbox"
        executor = submitit.LocalExecutor(self._folder)
        executor.update_parameters(timeout_min=_NO_TIME_LIMIT_MINUTES, stderr_to_stdout=True)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _TERMINAL_SIGNALS)  # Children inherit it.
        try:
            job = executor.submit(Worker(inbox, os.getpid()))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._processes.append(_Process(job, inbox, gpu, is_shared))
        return self._processes[-1]

    def _idlest_gpu(self, run: SuiteRun) -> str:
        load = Counter(process.gpu for process in self._busy)
        gpus = () if run.config.trainer.accelerator == "cpu" else self._machine.gpus
        return min(gpus, key=load.__getitem__, default="")

    def _threads(self) -> str:
        """They are not set through `trainer.threads`, which a resumed run may not change."""
        return os.environ.get("OMP_NUM_THREADS", str(max(self._machine.cores // self._limit, 1)))
