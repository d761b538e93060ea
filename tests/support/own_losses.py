"""Parts as users write them. Of the losses, only the first three can be recorded."""

import torch
from gymnasium.wrappers import TransformReward

CALLS = 0
SCALE = 1.0


def linear_torso(shape):
    return torch.nn.Linear(*shape, 4)


def pay_a_tenth(env):
    return TransformReward(env, lambda _: 0.1)


def upside(sigma, td_error, bonus, ahead):
    return td_error.clamp(min=0) + bonus + ahead - sigma, {"loss/two": 2}


def soft_target(batch, online, target, tau=0.5):
    value = tau * (target(batch.next_observation) / tau).logsumexp(-1)
    return batch.reward[:, None] + batch.discount[:, None] * value


def scaled(sigma, td_error, *_):
    return SCALE * td_error.abs() - sigma


def branching(sigma, td_error, *_):
    return (td_error.abs() if td_error.mean() > 0 else td_error**2) - sigma


def through_numpy(sigma, td_error, *_):
    return torch.from_numpy(abs(td_error.numpy())) - sigma


def jittered(sigma, td_error, *_):
    return td_error.abs() + torch.rand_like(td_error) - sigma


def counting(sigma, td_error, *_, after):
    global CALLS
    CALLS += 1
    return td_error.abs() * (1 + (after < CALLS)) - sigma


class Annealed:
    def __init__(self):
        self.calls = 0

    def __call__(self, sigma, td_error, *_):
        self.calls += 1
        return td_error.abs() * (1 + (self.calls > 10**6)) - sigma
