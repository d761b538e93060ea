"""What submitit runs for each run, in a process of its own."""

import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psutil
from submitit import JobEnvironment
from submitit.helpers import DelayedSubmission

from vdqn_lightning.config import load_config
from vdqn_lightning.core.errors import InputError, RunError, Stopped, describe
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.messages import say
from vdqn_lightning.system.signals import deferring_stops

_SAVE_SECONDS = 60.0  # for a run whose suite has died


@dataclass(frozen=True)
class Job:
    game: str
    settings: dict[str, Any]  # plain data, which another release can still unpickle
    environment: dict[str, str] = field(default_factory=dict)  # set before torch loads
    suite_pid: int | None = None  # the process that it must not outlive

    def __call__(self) -> None:
        run = SuiteRun(self.game, load_config(overrides=self.settings))
        os.environ.update(self.environment)
        try:
            self._train_or_requeue(run)
        except Exception as error:
            expected = isinstance(error, InputError | RunError)
            cause = str(error) if expected else describe(error)
            say(f"vdqn: error: {cause}" if expected else traceback.format_exc())
            run.error_note.write_text(cause, "utf-8", "replace")
            raise SystemExit(1) from error

    def checkpoint(self) -> DelayedSubmission:
        """What submitit requeues: the same job, since it resumes from the run folder."""
        return DelayedSubmission(self)

    def _train_or_requeue(self, run: SuiteRun) -> None:
        """submitit's handler requeues and exits at once, so it gets its signal after the save."""
        requeue_signal = signal.Signals[f"SIG{JobEnvironment.USR_SIG}"]
        must_requeue = False

        def stop_for_requeue(*_: object) -> None:
            nonlocal must_requeue
            must_requeue = True
            signal.raise_signal(signal.SIGTERM)

        try:
            with deferring_stops():
                requeue = signal.signal(requeue_signal, stop_for_requeue)
                if self.suite_pid is not None:
                    threading.Thread(target=_follow, args=(self.suite_pid,), daemon=True).start()
                _log_to_folder(run)

                from vdqn_lightning.training.fit import fit

                fit(run.config)
        except Stopped:
            if must_requeue and callable(requeue) and not run.is_finished():
                requeue(requeue_signal, None)
            raise


def _log_to_folder(run: SuiteRun) -> None:
    run.folder.path.mkdir(exist_ok=True)
    with run.log.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())


def _follow(suite_pid: int) -> None:
    """Save and stop once the suite has gone. submitit's controller stands between the two."""
    with suppress(psutil.Error):
        while psutil.Process(os.getppid()).ppid() == suite_pid:
            time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SAVE_SECONDS)
    os._exit(1)
