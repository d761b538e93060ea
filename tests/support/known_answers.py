"""Environments whose values have a closed form."""

import itertools

import gymnasium as gym
import numpy as np


class Chain(gym.Env):
    """`length` one-hot states in a row, and one action. The last step pays 1 `paid` times in 5.

    With `endless`, the last state repeats instead of ending the episode.
    """

    def __init__(self, length=1, paid=5, endless=False, prize=1.0):
        self.observation_space = gym.spaces.Box(0, 1, (length,), np.float32)
        self.action_space = gym.spaces.Discrete(1)
        self.states, self.endless = np.eye(length, dtype=np.float32), endless
        self.rewards = itertools.cycle([prize] * paid + [0.0] * (5 - paid))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return self.states[0], {}

    def step(self, action):
        last = self.at == len(self.states) - 1
        self.at += not last
        reward = next(self.rewards) if last else 0.0
        return self.states[self.at], reward, last and not self.endless, False, {}


gym.register("KnownChain-v0", Chain)


class LastStateBonus:
    """1 in a chain's last state, and 0.2 elsewhere."""

    def __init__(self, observation_shape, actions):
        pass

    def observe(self, observations, actions):
        pass

    def __call__(self, observations):
        return 0.2 + 0.8 * observations[:, -1:]

    def state_dict(self):
        return {}

    def load_state_dict(self, state):
        pass


class ConstantBonus(LastStateBonus):
    def __call__(self, observations):
        return np.ones((len(observations), 1))
