"""Simulators in other processes, since most hold Python's lock as they run."""

import functools
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from typing import Any

import cloudpickle

from vdqn_lightning.core.errors import InputError, RunError, describe, locate
from vdqn_lightning.envs import generators
from vdqn_lightning.envs.base import USERS_ERRORS, Traits
from vdqn_lightning.system.signals import JOB_SIGNALS

ANSWER_SECONDS = 600.0  # Some simulators take minutes to start, or to reset.
_ABANDONED_SECONDS = 2.0  # for a step that nobody waits for, as the run has failed
# Else NumPy and OpenCV would each start a thread a core, in every worker.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}

Calls = Sequence[tuple[Any, tuple[Any, ...]]]  # simulators, each with its arguments


def make_all(make: Callable[..., Any], arguments: list[Any], key: str) -> list[Any]:
    """Simulators in this process: all of them, or none. `key` is the setting that counts them."""
    made: list[Any] = []
    try:
        made.extend(make(*given) for given in arguments)
    except InputError as error:
        if not made:
            raise
        with suppress(RunError):
            call_all("close", [(simulator, ()) for simulator in made])
        raise InputError(
            f"{key} needs several instances in one process, but only {len(made)} could be made. "
            f"Lower {key}, or raise env.workers.\n{error}"
        ) from error
    return made


def call_all(method: str, calls: Calls) -> list[Any]:
    """Call a method of each simulator in turn."""
    swaps = calls and getattr(calls[0][0], "generators", None)
    with generators.kept() if swaps else nullcontext():
        return [getattr(simulator, method)(*arguments) for simulator, arguments in calls]


class Worker:
    """A process that holds the simulators which `make` returns, and answers in order."""

    def __init__(self, name: str, make: Callable[[], list[Any]]) -> None:
        try:
            recipe = cloudpickle.dumps(make)
        except Exception as error:
            raise InputError(f"env.workers cannot take {name} ({describe(error)}).") from error
        self._name = name
        self._socket, theirs = socket.socketpair()
        self._replies = self._socket.makefile("rb")
        self._waiting: deque[tuple[str, list[Any]]] = deque()  # methods, and room for the replies
        with theirs, ExitStack() as stack:
            # A scheduler signals every process of a job, and the run still needs this one's state.
            # It inherits the mask, so it is safe from its first instruction on.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, JOB_SIGNALS)
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            # Not multiprocessing's spawn, which would run the user's script again, and load torch.
            self._process = subprocess.Popen(
                [sys.executable, "-Pum", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=2,  # what an environment prints is no result
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )
        assert self._process.stdin is not None
        weakref.finalize(self, self._process.stdin.close)  # which ends one that nobody has closed
        self._traits = self._request("__init__", recipe)

    def simulators(self) -> list["Remote"]:
        return [Remote(self, index, traits) for index, traits in enumerate(self._traits())]

    def submit(self, method: str, calls: Calls) -> Callable[[], list[Any]]:
        """Start these calls of its simulators. The result waits for their results."""
        return self._request(method, [(remote.index, arguments) for remote, arguments in calls])

    def end(self) -> None:
        """End the process, and any that its simulators started."""
        if self._process.returncode is None:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.communicate()
            self._replies.close()
            self._socket.close()

    def _request(self, method: str, content: Any) -> Callable[[], list[Any]]:
        if self._process.returncode is not None:
            if method == "close":  # The run has already been told why.
                return lambda: [None]
            raise RunError(f"A worker of {self._name} has ended.")
        abandoned = method == "close" and self._waiting
        self._socket.settimeout(_ABANDONED_SECONDS if abandoned else ANSWER_SECONDS)
        with suppress(OSError):  # `_wait` reports it
            self._socket.sendall(pickle.dumps((method, content), 5))
        reply: list[Any] = []
        self._waiting.append((method, reply))
        return functools.partial(self._wait, reply)

    def _wait(self, reply: list[Any]) -> list[Any]:
        seconds = self._socket.gettimeout()
        try:
            while not reply:
                method, room = self._waiting.popleft()
                room.append(pickle.load(self._replies))
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self.end()
            code = self._process.returncode
            cause = f"ended with code {code}" if code >= 0 else f"died ({signal.strsignal(-code)})"
            if isinstance(error, TimeoutError) and code == -signal.SIGKILL:
                cause = f"gave no answer for {seconds:.0f} seconds, and was ended,"
            raise RunError(f"A worker of {self._name} {cause} in {method}().") from None
        if isinstance(reply[0], Exception):
            raise reply[0]
        return list(reply[0])


class Remote:
    """Stands for one of a worker's simulators, and has its methods."""

    generators = None  # They are the worker's affair.

    def __init__(self, worker: Worker, index: int, traits: Traits) -> None:
        self.worker, self.index, self.traits = worker, index, traits

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments: self.worker.submit(method, [(self, arguments)])()[0]


def _serve(connection: socket.socket) -> None:
    requests, simulators = connection.makefile("rb"), []
    while True:
        method, content = pickle.load(requests)
        try:
            if method == "__init__":
                simulators = pickle.loads(content)()
                reply = pickle.dumps([simulator.traits for simulator in simulators])
            else:
                calls = [(simulators[index], given) for index, given in content]
                reply = pickle.dumps(call_all(method, calls), 5)
        except (InputError, RunError) as error:
            reply = pickle.dumps(error)
        except USERS_ERRORS as error:
            reply = pickle.dumps(RunError(f"A worker failed in {method}(): {locate(error)}"))
        connection.sendall(reply)


def _end_with_the_run() -> None:
    os.read(0, 1)  # returns when the run's end of the pipe closes, even if the run was killed
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    for number in JOB_SIGNALS:  # Unlike a mask, a handler is not passed on to a simulator's child.
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, JOB_SIGNALS)
    os.set_inheritable(int(sys.argv[1]), False)
    threading.Thread(target=_end_with_the_run, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        _serve(socket.socket(fileno=int(sys.argv[1])))
    _end_with_the_run()
