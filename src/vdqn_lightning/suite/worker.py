"""A local process that trains runs one after another, so that it starts only once for them all."""

import gc
import os
import pickle
import signal
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from vdqn_lightning.system.signals import deferring_stops, stop_signal

_SAVE_SECONDS = 60.0  # for a run whose suite has died


@dataclass(frozen=True)
class Worker:
    """The suite writes a pickled `Job` to `inbox`, and the worker removes it once it is done.

    A job that fails ends the process, since it may have left a library or a GPU unusable.
    """

    inbox: Path
    suite_pid: int

    def __call__(self) -> None:
        with deferring_stops():
            threading.Thread(target=self._stop_with_the_suite, daemon=True).start()
            while not stop_signal():
                if not self.inbox.exists():
                    time.sleep(0.01)
                    continue
                pickle.loads(self.inbox.read_bytes())()
                gc.collect()  # A Trainer and its module refer to each other, and hold the replay.
                if not gc.get_freeze_count():
                    gc.freeze()  # What is left is imported code, which later collections can skip.
                self.inbox.unlink()

    def _stop_with_the_suite(self) -> None:
        """The suite is this process's grandparent: submitit's controller stands between them."""
        with suppress(psutil.Error):
            while psutil.Process(os.getppid()).ppid() == self.suite_pid:
                time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_SAVE_SECONDS)
        os._exit(1)
