"""Atari games in another process, since the emulator holds Python's lock as it runs."""

import functools
import os
import pickle
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from vdqn_lightning.config.schema import AtariConfig
from vdqn_lightning.core.errors import RunError
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.atari import Atari
from vdqn_lightning.envs.base import Step
from vdqn_lightning.system.signals import JOB_SIGNALS

# Else NumPy and OpenCV would each start a thread a core, in every worker.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


class Worker:
    """A process that holds several games, and steps them all for one message."""

    def __init__(self, game: str, config: AtariConfig, options: dict[str, Any], count: int) -> None:
        self._pipe, theirs = Pipe()
        # Not multiprocessing's spawn, which would run the user's script again.
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
        with theirs, ExitStack() as stack:
            # A scheduler signals every process of a job, and the run still needs this one's state.
            # It inherits the mask, so it is safe from its first instruction on.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, JOB_SIGNALS)
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            self._process = subprocess.Popen(
                command,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ | _ONE_THREAD,
            )
        self._send(((game, config, options), count))
        self._running: set[int] = set()  # the games whose steps have not come back
        self._results: dict[int, Any] = {}

    def announce(self, actions: dict[int, int]) -> None:
        """Start on the steps, by game, that the next calls of `step` collect."""
        self._send(actions)
        self._running.update(actions)

    def step(self, index: int, action: int) -> Any:
        if index not in self._running and index not in self._results:
            self.announce({index: action})
        while index in self._running:
            self._collect()
        return self._results.pop(index)

    def call(self, index: int, method: str, *arguments: Any) -> Any:
        while self._running:
            self._collect()
        self._send((index, method, arguments))
        return self._receive()

    def close(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.wait()

    def _collect(self) -> None:
        self._results |= self._receive()
        self._running.difference_update(self._results)

    def _send(self, message: Any) -> None:
        with suppress(ConnectionError):  # `_receive` reports it
            self._pipe.send_bytes(pickle.dumps(message))

    def _receive(self) -> Any:
        try:
            return pickle.loads(self._pipe.recv_bytes())
        except (EOFError, ConnectionError):
            code = self._process.wait()
            raise RunError(f"An emulator's worker process ended with code {code}.") from None


class RemoteAtari:
    """One of a worker's games. It plays exactly as `like` does; closing it ends the worker."""

    def __init__(self, worker: Worker, index: int, like: Atari) -> None:
        self.worker, self.index = worker, index
        self.spec, self.max_episode_steps = like.spec, like.max_episode_steps
        self.steps_per_second, self.info = like.steps_per_second, like.info
        self._call = functools.partial(worker.call, index)

    def step(self, action: int) -> Step:
        pixels, *rest = self.worker.step(self.index, action)
        return Step(np.ndarray(self.spec.frame_shape, np.uint8, pixels), *rest)

    def reset(self, seed: int | None) -> Array:
        return np.asarray(self._call("reset", seed))

    def render(self) -> Array:
        return np.asarray(self._call("render"))

    def state_dict(self) -> dict[str, Any]:
        return dict(self._call("state_dict"))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._call("load_state_dict", state)

    def close(self) -> None:
        self.worker.close()


def _serve(pipe: Connection) -> None:
    with suppress(EOFError, ConnectionError):  # the run has ended
        arguments, count = pipe.recv()
        games = [Atari(*arguments) for _ in range(count)]
        while True:
            request = pipe.recv()
            if isinstance(request, dict):
                steps = {index: games[index].step(action) for index, action in request.items()}
                # Plain bytes and numbers, which unpickle several times faster than arrays.
                reply = {index: (s.frame.tobytes(), *s[1:]) for index, s in steps.items()}
            else:
                index, method, arguments = request
                reply = getattr(games[index], method)(*arguments)
            pipe.send_bytes(pickle.dumps(reply))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
