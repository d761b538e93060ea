"""Signals that ask a run to save and stop."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP)
# A run's child processes must outlive these. submitit asks Slurm for SIGUSR2 at the time limit.
JOB_SIGNALS = (*STOP_SIGNALS, signal.SIGUSR2)
_received: list[int] = []
_former_handlers: dict[signal.Signals, Any] = {}
_forking = threading.local()  # holds the signal mask of a thread that is in a fork


def stop_signal() -> int:
    """The first stop signal that `deferring_stops` has caught, or 0."""
    return _received[0] if _received else 0


def _note(number: int, _frame: FrameType | None) -> None:
    if number == signal.SIGINT and number in _received:
        os._exit(128 + number)  # As after any kill, the last checkpoint stays whole.
    _received.append(number)


def _catch(numbers: Iterable[signal.Signals], handler: Any) -> None:
    for number in numbers:
        _former_handlers.setdefault(number, signal.signal(number, handler))


def _restore_handlers() -> None:
    while _former_handlers:
        number, handler = _former_handlers.popitem()
        signal.signal(number, handler or signal.SIG_DFL)
    _received.clear()


def note_stops() -> None:
    """Catch the stop signals from now on."""
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    _catch(set(STOP_SIGNALS) - ({signal.SIGHUP} if under_nohup else set()), _note)


def ignore(*numbers: signal.Signals) -> None:
    """By a handler that does nothing, since a child process would inherit SIG_IGN."""
    _catch(numbers, lambda *_: None)


@contextmanager
def deferring_stops() -> Iterator[None]:
    """Note stop signals for the work to act on when it can. A second Ctrl-C exits at once."""
    nested = signal.getsignal(signal.SIGTERM) is _note
    if nested or threading.current_thread() is not threading.main_thread():
        yield
        return
    note_stops()
    try:
        yield
    finally:
        _restore_handlers()


@contextmanager
def blocked(numbers: Iterable[signal.Signals]) -> Iterator[None]:
    """A process that is started meanwhile begins with these signals blocked too."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _before_fork() -> None:
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, JOB_SIGNALS)


def _after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


# A child that an environment forks gets the handlers that it would have had without vdqn.
# Signals are blocked until it has them, since its parent may send one at once.
os.register_at_fork(after_in_child=_restore_handlers)
os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
