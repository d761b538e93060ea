"""Signals that ask a run to save and stop."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP)
# A run's child processes must outlive these. submitit asks Slurm for SIGUSR2 at the time limit.
JOB_SIGNALS = (*STOP_SIGNALS, signal.SIGUSR2)
_received: list[int] = []


def stop_signal() -> int:
    """The first stop signal that `deferring_stops` has caught, or 0."""
    return _received[0] if _received else 0


def _note(number: int, _frame: FrameType | None) -> None:
    if number == signal.SIGINT and number in _received:
        os._exit(128 + number)  # As after any kill, the last checkpoint stays whole.
    _received.append(number)


def note_stops() -> dict[signal.Signals, Any]:
    """Catch the stop signals from now on. Returns their former handlers."""
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    caught = set(STOP_SIGNALS) - ({signal.SIGHUP} if under_nohup else set())
    return {number: signal.signal(number, _note) for number in caught}


@contextmanager
def deferring_stops() -> Iterator[None]:
    """Note stop signals for the work to act on when it can. A second Ctrl-C exits at once."""
    nested = signal.getsignal(signal.SIGTERM) is _note
    if nested or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = note_stops()
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
        _received.clear()
