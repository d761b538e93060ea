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
from contextlib import nullcontext, suppress
from typing import Any

import cloudpickle

from vdqn_lightning.core.errors import InputError, RunError, describe, locate
from vdqn_lightning.envs import generators
from vdqn_lightning.envs.base import USERS_ERRORS, Traits
from vdqn_lightning.system.signals import JOB_SIGNALS, blocked, ignore

ANSWER_SECONDS = 600.0  # Some simulators take minutes to start, or to reset.
_ABANDONED_SECONDS = 2.0  # for a step that nobody waits for, as the run has failed
# Else NumPy and OpenCV would each start a thread a core, in every worker.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
# Kills a worker's process group when it reads a line, or its input closes as the run is killed.
# A thread of the worker's could not, while a simulator holds Python's lock in a call of C.
_WATCHDOG = 'trap "" INT TERM HUP USR1 USR2; read line; kill -s KILL -- "-$0" 2>/dev/null'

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
        # A scheduler signals every process of a job, and the run still needs this one's state.
        with theirs, blocked(JOB_SIGNALS):
            # Not multiprocessing's spawn, which would run the user's script again, and load torch.
            self._process = subprocess.Popen(
                [sys.executable, "-Pum", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,  # what an environment prints is no result
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, str(self._process.pid)],
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
        arguments = self._process, watchdog, self._socket
        self._cleaner = threading.Thread(target=_clean_up_after, args=arguments, daemon=True)
        self._cleaner.start()
        self._has_ended = False
        weakref.finalize(self, self._process.kill)  # in case nobody calls `end`
        self._traits = self._request("__init__", recipe)

    def simulators(self) -> list["Remote"]:
        return [Remote(self, index, traits) for index, traits in enumerate(self._traits())]

    def submit(self, method: str, calls: Calls) -> Callable[[], list[Any]]:
        """Start these calls of its simulators. The result waits for their results."""
        return self._request(method, [(remote.index, arguments) for remote, arguments in calls])

    def end(self) -> None:
        """End the process, and any that its simulators started."""
        self._has_ended = True
        self._process.kill()
        self._cleaner.join()
        self._replies.close()
        self._socket.close()

    def _request(self, method: str, content: Any) -> Callable[[], list[Any]]:
        if self._has_ended:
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


def _clean_up_after(
    worker: subprocess.Popen[bytes], watchdog: subprocess.Popen[bytes], connection: socket.socket
) -> None:
    """When the worker ends, for whatever reason, end its children and any wait for its reply."""
    worker.wait()
    watchdog.communicate(b"\n")
    with suppress(OSError):  # A child of the worker's may still hold the other end open.
        connection.shutdown(socket.SHUT_RDWR)


class Remote:
    """Stands for one of a worker's simulators, and has its methods."""

    generators = None  # The worker swaps them, not this process.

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


if __name__ == "__main__":
    ignore(*JOB_SIGNALS)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, JOB_SIGNALS)
    os.set_inheritable(int(sys.argv[1]), False)
    with suppress(EOFError, ConnectionError):
        _serve(socket.socket(fileno=int(sys.argv[1])))
