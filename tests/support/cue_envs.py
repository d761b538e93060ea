"""One task in many guises, named in configs as `cue_envs:Name-v0`.

For four steps, the action that matches a cue pays 1. The best return is 4, and chance is 2.
"""

import random
import sys

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Cue(gym.Env):
    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.next_cue(), {}

    def step(self, action):
        reward = float(self.matches(action))
        self.steps += 1
        return self.next_cue(), reward, self.steps == 4, False, {}

    def next_cue(self):
        self.cue = int(self.np_random.integers(2))
        return self.cue

    def matches(self, action):
        return action == self.cue

    def state_dict(self):
        return {"steps": self.steps, "cue": self.cue}

    def load_state_dict(self, state):
        self.steps, self.cue = state["steps"], state["cue"]


class Cockpit(Cue):
    """The cue is a dark column in a bright picture, beside a dial. Stored runs use this class."""

    def __init__(self, side=4):
        screen = spaces.Box(0, 255, (side, side), np.uint8)
        self.observation_space = spaces.Dict(dial=spaces.Box(0, 1, (1,)), screen=screen)

    def next_cue(self):
        screen = np.full(self.observation_space["screen"].shape, 220, np.uint8)
        screen[:, super().next_cue() * len(screen) // 2 :][:, : len(screen) // 4] = 20
        return {"dial": np.float32([self.steps / 4]), "screen": screen}


class Levers(Cue):
    """Of six combinations, one pays for each cue."""

    action_space = spaces.MultiDiscrete([2, 3], start=[0, -1])

    def matches(self, action):
        assert self.action_space.contains(action)
        return action.tolist() == [self.cue, 1 - 2 * self.cue]


class Exits(Cue):
    def step(self, action):
        sys.exit()


class ClosesBadly(Cue):
    def close(self):
        raise OSError("no connection")


class Licensed(Cue):
    """A process may hold one at a time."""

    in_use = False

    def __init__(self):
        if Licensed.in_use:
            raise RuntimeError("the licence is in use")
        Licensed.in_use = True

    def close(self):
        Licensed.in_use = False


class LicensedAndHidden(Licensed):
    @property
    def state_dict(self):
        raise AttributeError


class PaysByChance(Cue):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, random.random() + np.random.random(), *rest


for kind in (Cue, Cockpit, Levers, Exits, ClosesBadly, Licensed, LicensedAndHidden, PaysByChance):
    gym.register(f"{kind.__name__}-v0", kind)
