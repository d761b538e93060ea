"""Runs on this machine, a few at a time."""

import os
import signal
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import submitit

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.suite.job import Job
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.cores import usable_cores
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
            what = f"{len(largest)} runs at once" if len(largest) > 1 else "The largest run"
            raise InputError(
                f"{what} would take about {sum(largest) / 1e9:,.1f} GB of memory, but "
                f"{self.memory_bytes / 1e9:,.1f} GB are available. "
                f"Lower {'`parallel` or ' if len(largest) > 1 else ''}replay.capacity."
            )
        return len(largest)


def visible_gpus(count: int) -> tuple[str, ...]:
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count))))
    return tuple(name.strip() for name in names.split(",")[:count])


class LocalLauncher:
    def __init__(self, folder: Path, machine: Machine, limit: int) -> None:
        self._folder = folder
        self._machine = machine
        self._limit = limit
        self._jobs: dict[str, submitit.Job[None]] = {}
        self._gpus: dict[str, str] = {}  # by run, as the jobs
        self._stopping = False

    def active(self) -> Mapping[str, str]:
        self._jobs = {name: job for name, job in self._jobs.items() if not job.done()}
        return dict.fromkeys(self._jobs, "running")

    def room(self) -> int:
        return self._limit - len(self._jobs)

    def start(self, runs: Sequence[SuiteRun]) -> None:
        executor = submitit.LocalExecutor(self._folder)
        executor.update_parameters(timeout_min=_NO_TIME_LIMIT_MINUTES, stderr_to_stdout=True)
        for run in runs:
            self._gpus[run.name] = self._idlest_gpu(run)
            environment = {**self._threads(), "CUDA_VISIBLE_DEVICES": self._gpus[run.name]}
            job = Job(run.game, run.config.to_dict(), environment, os.getpid())
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, _TERMINAL_SIGNALS)  # it is inherited
            try:
                self._jobs[run.name] = executor.submit(job)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def stop(self) -> bool:
        """Call it again and again: submitit drops a SIGTERM that comes while a job starts."""
        if not self._stopping:
            self._stopping = True
            say("Stopping: each run is saving.")
        for name in self.active():
            with suppress(ProcessLookupError):
                os.kill(int(self._jobs[name].job_id), signal.SIGTERM)
        return not self._jobs

    def _idlest_gpu(self, run: SuiteRun) -> str:
        load = Counter(self._gpus[name] for name in self._jobs)
        gpus = () if run.config.trainer.accelerator == "cpu" else self._machine.gpus
        return min(gpus, key=load.__getitem__, default="")

    def _threads(self) -> dict[str, str]:
        """Not through `trainer.threads`, which a resumed run may not change."""
        share = str(max(self._machine.cores // self._limit, 1))
        return {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", share)}
