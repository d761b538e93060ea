"""An environment whose course no action changes, so that its metrics are known beforehand."""

import os

import gymnasium as gym
import numpy as np


class Scripted(gym.Env):
    """Episodes last 5 steps. Step 12 is the first that pays, and episode 7 the first success.

    On rank 1 both come an episode sooner. `reports` is always, never or `only_success`.
    The observation is the step within the episode, and the episodes so far plus 100 × the rank.
    """

    observation_space = gym.spaces.Box(0, 1000, (2,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, reports="always"):
        self.reports, self.rank = reports, int(os.environ.get("RANK", 0))
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.float32([0, self.steps // 5 + 100 * self.rank]), {}

    def step(self, action):
        earlier, within = divmod(self.steps, 5)
        self.steps += 1
        success = earlier + self.rank >= 6
        info = {"episode_number": np.array([earlier + 1]), "name": "text", "unset": np.nan}
        if self.reports == "always" or (self.reports == "only_success" and success):
            info["is_success"] = success
        reward = 0.5 if self.steps + 5 * self.rank >= 12 else -1.0
        observation = np.float32([within + 1, earlier + 100 * self.rank])
        return observation, reward, within == 4, False, info

    def state_dict(self):
        return {"steps": self.steps}

    def load_state_dict(self, state):
        self.steps = state["steps"]


class Shaped(gym.RewardWrapper):
    def reward(self, reward):
        return reward + 10
