"""Environments and torsos for the tests of export and of the value panel."""

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from torch import nn


class Cameras(gym.Env):
    """Shows a large image, a small one and a vector, at random. It allows 3 of its 6 actions."""

    def __init__(self):
        self.action_space = spaces.MultiDiscrete([2, 3], start=[-1, 4])
        self.observation_space = spaces.Dict(
            front=spaces.Box(0, 255, (36, 38, 3), np.uint8),
            grid=spaces.Box(0, 255, (6, 7, 3), np.uint8),
            speed=spaces.Box(-1, 1, (2,), np.float32),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        observation, *_, info = self.step(None)
        return observation, info

    def step(self, action):
        info = {"action_mask": self.np_random.permutation(6) < 3}
        return self.observation_space.sample(), 1.0, False, False, info


class Lamp(gym.Env):
    """Shows one number, and draws itself that bright. It forbids its first action."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = spaces.Box(0, 1, (1,), np.float32)

    def __init__(self, render_mode=None, actions=3, start=0):
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(actions, start=start)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        observation, *_, info = self.step(0)
        return observation, info

    def step(self, action):
        self._level = self.np_random.random(1, np.float32)
        info = {"action_mask": np.arange(self.action_space.n) > 0}
        return self._level, float(action), False, False, info

    def render(self):
        return np.full((41, 41, 3), round(255 * self._level[0]), np.uint8)


def with_dropout(shape):
    return nn.Sequential(nn.Linear(shape[0], 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Tanh())


class Loops(nn.Module):
    def __init__(self, shape):
        super().__init__()

    def forward(self, x):
        return torch.stack([row * 2 for row in x])


gym.register("Cameras-v0", Cameras, max_episode_steps=10)
gym.register("Lamp-v0", Lamp, max_episode_steps=20)
