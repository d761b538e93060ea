"""`fit` in several threads at once, as under Optuna's `n_jobs`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import gymnasium as gym
import numpy as np
from runs import untimed_metrics
from tiny import tiny_config

from vdqn_lightning import fit


class Paying(gym.Env):
    """One step, which pays `pay` and a draw of NumPy's global generator."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

    def __init__(self, pay):
        self._pay = pay

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), self._pay + np.random.random(), True, False, {}


def test_trials_in_threads_train_as_they_would_alone(tmp_path):
    both_begun = threading.Barrier(2)

    def trial(pay, name):
        def make():
            with suppress(threading.BrokenBarrierError):  # It breaks if the trials take turns.
                both_begun.wait(timeout=0.5)
            return Paying(pay)

        config = tiny_config({"train.total_steps": 60}, tmp_path / name)
        return untimed_metrics(fit(config, env=make).dir)

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(trial, (10, 20), "ab"))
    both_begun.abort()
    assert [int(lines[0]["train/episode_return"]) for lines in together] == [10, 20]
    assert together == [trial(10, "c"), trial(20, "d")]
