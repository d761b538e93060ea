"""An Atari game in a process of its own, since the emulator holds Python's lock as it runs."""

import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from vdqn_lightning.config.schema import AtariConfig
from vdqn_lightning.core.errors import RunError
from vdqn_lightning.core.signals import STOP_SIGNALS
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.atari import Atari
from vdqn_lightning.envs.base import Step


class AtariWorker:
    """Plays exactly as `Atari` does. The game moves to its process at the first `announce`."""

    def __init__(self, game: str, config: AtariConfig, options: dict[str, Any]) -> None:
        self._arguments = (game, config, options)
        self._local = local = Atari(game, config, options)
        self.spec, self.max_episode_steps = local.spec, local.max_episode_steps
        self.steps_per_second = local.steps_per_second
        self._process: subprocess.Popen[bytes] | None = None
        self._announced = False

    def announce(self, action: int) -> None:
        """Start on the step that the next call of `step` collects."""
        if self._process is None:
            self._pipe, theirs = Pipe()
            with theirs:
                # Not multiprocessing's spawn, which would run the user's script again.
                command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
                self._process = subprocess.Popen(
                    command, pass_fds=[theirs.fileno()], start_new_session=True
                )
            self._send(self._arguments, self._local.state_dict())
        self._send("step", action)
        self._announced = True

    def step(self, action: int) -> Step:
        announced, self._announced = self._announced, False
        step: Step = self._receive() if announced else self._call("step", action)
        return step

    def reset(self, seed: int | None) -> Array:
        return self._call("reset", seed)

    def render(self) -> Array:
        return self._call("render")

    def state_dict(self) -> dict[str, Any]:
        return dict(self._call("state_dict"))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._call("load_state_dict", state)

    def close(self) -> None:
        if self._process is not None:
            self._pipe.close()
            self._process.kill()
            self._process.wait()

    def _call(self, method: str, *arguments: Any) -> Any:
        if self._process is None:
            return getattr(self._local, method)(*arguments)
        self._send(method, *arguments)
        return self._receive()

    def _send(self, *message: Any) -> None:
        with suppress(ConnectionError):  # `_receive` reports it
            self._pipe.send(message)

    def _receive(self) -> Any:
        try:
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            assert self._process is not None
            code = self._process.wait()
            raise RunError(f"An emulator's worker process ended with code {code}.") from None


def _serve(pipe: Connection) -> None:
    # A scheduler signals every process of a job, and the run still needs this one's state.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):  # the run has ended
        arguments, state = pipe.recv()
        game = Atari(*arguments)
        game.load_state_dict(state)
        while True:
            method, *arguments = pipe.recv()
            pipe.send(getattr(game, method)(*arguments))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
