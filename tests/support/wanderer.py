"""A simulator with awkward habits: it changes the working folder, and draws fast and in RGBA."""

import os

import gymnasium as gym
import numpy as np


class Wanderer(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 125}  # noqa: RUF012
    observation_space = gym.spaces.Discrete(5)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, home, render_mode=None):
        os.chdir(home)
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps = 0
        return 0, {}

    def step(self, action):
        self._steps += 1
        return self._steps, 1.0, self._steps == 4, False, {}

    def render(self):
        return np.full((40, 40, 4), (60 * self._steps, 0, 200, 255), np.uint8)


gym.register("Wanderer-v0", Wanderer)
