"""Catch, held in mid-run until a stop signal comes, so that a test decides where a run stops."""

import os
import time
from pathlib import Path

import gymnasium as gym

from vdqn_lightning.envs.catch import Catch
from vdqn_lightning.system.signals import stop_signal

HELD_AT_STEP = 30


class HeldCatch(Catch):
    """`folder` steers it: `hold` makes it wait, and write `<pid>.held`; `break` makes it raise."""

    def __init__(self, folder, render_mode=None):
        super().__init__(render_mode)
        self._folder = Path(folder)
        self._steps = 0

    def step(self, action):
        self._steps += 1
        if self._steps == HELD_AT_STEP:
            if (self._folder / "break").exists():
                raise ValueError("the paddle broke")
            while (self._folder / "hold").exists() and not stop_signal():
                (self._folder / f"{os.getpid()}.held").touch()
                time.sleep(0.05)
        return super().step(action)


gym.register("HeldCatch-v0", HeldCatch)
