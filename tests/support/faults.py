"""Users' code that goes wrong on cue, and ways to make a process's machine go wrong."""

import ctypes
import os
import random
import resource
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from processes import wait_until

from vdqn_lightning.system.signals import stop_signal
from vdqn_lightning.training.callbacks.base import RunCallback

HOME = Path(__file__).parent
TRIPPED = {"trainer.callbacks": ["faults:Trip"]}


class Trip(RunCallback):
    """Acts once, as FAULT says: `SIGTERM batch 120`, or `crash evaluation 80 1` on rank 1 alone.

    The cue is no part of the config, so that runs with and without a fault can be compared.
    """

    def __init__(self):
        self._cue = os.environ.get("FAULT", "").split()

    def _reach(self, place):
        if not self._cue:
            return
        action, wanted, step, *ranks = self._cue
        here = not ranks or str(self.trainer.global_rank) in ranks
        if place != wanted or self.module.clock.steps < int(step) or not here:
            return
        self._cue = []
        if action == "crash":
            raise ZeroDivisionError("on cue")
        if action == "should_stop":
            self.trainer.should_stop = True
        elif action == "hang":
            print(f"hanging in process {os.getpid()}", file=sys.stderr, flush=True)
            wait_until(stop_signal)
            print("still hanging", file=sys.stderr, flush=True)
            time.sleep(600)
        elif action == "idle":  # until a signal comes from outside
            print(f"idle in process {os.getpid()}", file=sys.stderr, flush=True)
            wait_until(stop_signal)
        elif action == "fill":  # the test's own disk, of 1 MB
            with suppress(OSError):
                Path(self.trainer.default_root_dir).with_name("filler").write_bytes(bytes(2 << 20))
        else:
            signal.raise_signal(signal.Signals[action])

    def on_train_batch_end(self, *_):
        self._reach("batch")

    def on_evaluation_progress(self, fraction):
        self._reach("evaluation")

    def on_train_end(self, *_):
        self._reach("end")


class Opaque(gym.Env):
    """A random walk on every generator that a user might reach for. It cannot save itself.

    ENV_FAULT, such as `raise 130`, makes it fail at that step of its life.
    """

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self):
        self._life = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._place, self._steps = self.np_random.normal(size=2), 0
        return self._place, {}

    def step(self, action):
        self._life += 1
        self._steps += 1
        noise = random.random() + np.random.random() + torch.rand(()).item()
        self._place = self._place + np.array([action - 0.5, noise + self.np_random.random() - 2])
        observation, reward = self._place, self._place[0] * noise
        fault, _, when = os.environ.get("ENV_FAULT", "").partition(" ")
        if fault and self._life >= int(when):
            if fault == "raise":
                raise KeyError("the simulator broke")
            observation = observation * (np.nan if fault == "observation" else 1)
            reward = {"reward": np.nan, "huge": 1e38}.get(fault, reward)
        return observation, reward, self._steps == 7, False, {}


class Walk(Opaque):
    def state_dict(self):
        return {"place": self._place, "steps": self._steps}

    def load_state_dict(self, state):
        self._place, self._steps = state["place"], state["steps"]


class Unsavable(Walk):
    def state_dict(self):
        return {"file": Path("level.txt")}


for kind in (Opaque, Walk, Unsavable):
    gym.register(f"{kind.__name__}-v0", kind)


def obey_permissions():
    """Make root an ordinary owner of its files, by dropping its capabilities."""
    if os.geteuid() == 0:
        header = (ctypes.c_uint32 * 2)(0x20080522, 0)  # version 3, this thread
        assert ctypes.CDLL(None).capset(header, (ctypes.c_uint32 * 6)()) == 0


def limit_file_size(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def pose_as_script(path):
    vars(sys.modules["__main__"]).update(__file__=str(path), __spec__=None)


def close_terminal_at(event, pattern):
    """Run on a terminal of our own, which closes just before an audit `event` on such a path."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests themselves may run under nohup
    master, terminal = os.openpty()
    os.login_tty(terminal)
    sys.stdout, sys.stderr = (os.fdopen(fd, "w", buffering=1, closefd=False) for fd in (1, 2))
    still_open = [master]

    def hook(name, arguments):
        if still_open and name == event and Path(str(arguments[0])).match(pattern):
            os.close(still_open.pop())

    sys.addaudithook(hook)


def break_stderr():
    reader, writer = os.pipe()
    os.close(reader)
    os.dup2(writer, 2)


def signal_at(number, event, pattern):
    """Raise a signal just before each audit `event` on a path that matches `pattern`."""

    def hook(name, arguments):
        if name == event and Path(str(arguments[0])).match(pattern):
            signal.raise_signal(number)

    sys.addaudithook(hook)
