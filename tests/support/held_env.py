"""Catch, held in mid-run until a stop signal comes, so that a test decides where a run stops."""

import os
import signal
import time
import weakref
from contextlib import suppress
from pathlib import Path

import gymnasium as gym

from vdqn_lightning.envs.tasks.catch import Catch
from vdqn_lightning.system.signals import stop_signal

HELD_AT_STEP = 30
_trained = weakref.WeakSet()


class HeldCatch(Catch):
    """`folder` steers it: `hold` makes it wait, and write `<pid>.held`; `break` makes it raise.

    `fault` is `raise`, `kill` or `fill` (the small disk at `disk`), for one run alone. The file
    `notes` gets a line for each run: its process, and how many of that process's earlier training
    environments have not been freed.
    """

    def __init__(self, folder, fault=None, render_mode=None):
        super().__init__(render_mode)
        self._folder = Path(folder)
        self._fault = fault
        self._steps = 0

    def step(self, action):
        self._steps += 1
        if self._steps == HELD_AT_STEP:
            with (self._folder / "notes").open("a") as notes:
                print(os.getpid(), len(_trained), file=notes)
            _trained.add(self)
            if self._fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if self._fault == "fill":
                with suppress(OSError), (self._folder / "disk" / "filler").open("wb", 0) as file:
                    file.writelines(bytes(4096) for _ in range(1000))
            if self._fault == "raise" or (self._folder / "break").exists():
                raise ValueError("the paddle broke")
            while (self._folder / "hold").exists() and not stop_signal():
                (self._folder / f"{os.getpid()}.held").touch()
                time.sleep(0.05)
        return super().step(action)


gym.register("HeldCatch-v0", HeldCatch)
