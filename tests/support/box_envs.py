"""Environments with continuous actions, and the settings of a tiny SAC run."""

import gymnasium as gym
import numpy as np
import torch
from lightning import Callback

SAC = {
    "algorithm": "sac",
    "env.id": "Pendulum-v1",
    "env.max_episode_steps": 30,
    "train.target_tau": 0.5,
}
EVERY_PART = SAC | {
    "env": {"count": 2, "wrappers": ["gymnasium.wrappers:TimeAwareObservation"]},
    "network": {"layer_norm": True, "normalize_inputs": True},
    "loss": {"sigma": "td", "sigma_discount": 0.5, "n_step": 3, "kind": "huber"},
    "explore": {"rule": "thompson", "target_rate": 0.3, "count_bonus": 1.0},
    "replay.bonus_weight": 0.1,
    "optim.lr_end": 0,
}


class Dial(gym.Env):
    """One step, which pays −(action − 4)² / 4, plus or minus `noise` by a fair coin."""

    observation_space = gym.spaces.Box(1, 2, (1,))
    action_space = gym.spaces.Box(1, 5, (1,))

    def __init__(self, noise=0.0):
        self.noise = noise

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        reward = -((action[0] - 4) ** 2) / 4 + self.noise * self.np_random.choice([-1, 1])
        return np.ones(1, np.float32), reward, True, False, {}


class Arm(gym.Env):
    """Sees a picture and a number, and fails on an action that is not in its space."""

    def __init__(self, low=((0, -3), (2, 1)), high=((1, 5), (2, 9)), dtype="float64"):
        self.action_space = gym.spaces.Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)
        picture, number = gym.spaces.Box(0, 255, (6, 6, 3), np.uint8), gym.spaces.Box(0, 1, (1,))
        self.observation_space = gym.spaces.Dict(picture=picture, number=number)
        self.taken = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1000)))
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        assert action.dtype == self.action_space.dtype
        self.taken.append(action)
        return self.observation_space.sample(), float(action.sum()), False, False, {}


gym.register("Dial-v0", Dial)
gym.register("Arm-v0", Arm, max_episode_steps=10)


def tripled(sigma, td_error, bonus, ahead):
    return 3 * td_error.abs() - sigma


def least_q(q, sigma, c, generator):
    return -q


class SaveWeights(Callback):
    def on_train_end(self, trainer, module):
        torch.save(module.state_dict(), f"rank{trainer.global_rank}.pt")
