"""Simulators that are slow, that fail, or that use the process-wide generators."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from cue_envs import Cue


class Slow(Cue):
    """Each step waits, and reports the process that took it."""

    def __init__(self, seconds=0.0):
        self.seconds = seconds

    def step(self, action):
        time.sleep(self.seconds)
        *result, _ = super().step(action)
        return *result, {"is_success": self.cue, "pid": os.getpid(), "other": 0}


class Fragile(Cue):
    """It starts a helper process, whose id it notes in `folder`, and fails at its third step."""

    def __init__(self, fault, folder):
        self.fault, self.helper = fault, subprocess.Popen(["sleep", "300"])
        Path(folder, str(self.helper.pid)).touch()

    def step(self, action):
        if self.steps == 2:
            if self.fault == "raises":
                raise ValueError("the belt snapped")
            if self.fault == "hangs":
                time.sleep(300)
            if self.fault == "exits":
                os._exit(7)
            os.kill(os.getpid(), signal.SIGKILL)
        return super().step(action)


class NeverStarts(Cue):
    def reset(self, **_):
        raise OSError("no connection")


class Gambler(Cue):
    """It pays by Python's and NumPy's generators, and by torch's if `with_torch`."""

    def __init__(self, with_torch=False):
        self.torch = __import__("torch") if with_torch else None

    def step(self, action):
        observation, reward, *rest = super().step(action)
        reward += random.gauss(0, 1) if action else np.random.normal()
        return observation, reward + (self.torch.rand(()).item() if self.torch else 0), *rest


class Idle(gym.Wrapper):
    pass


class Reseeder(gym.Wrapper):
    def reset(self, **arguments):
        random.seed(0)
        np.random.seed(0)
        sys.modules["torch"].manual_seed(0)
        return self.env.reset(**arguments)


def dropout_torso(shape):
    from torch import nn

    class Dropout(nn.Module):
        def forward(self, x):
            return nn.functional.dropout(x, 0.5, training=True)

    return nn.Sequential(nn.Linear(shape[0], 8), Dropout())
