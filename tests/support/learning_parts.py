"""A user's parts whose states are those of torch's modules and optimizers."""

import numpy as np
import torch
from torch import nn


class Distillation:
    """The bonus is a network's error in predicting a fixed random one."""

    def __init__(self, observation_shape, actions):
        (size,) = observation_shape
        self._fixed = nn.Linear(size, actions).requires_grad_(False)
        self._learned = nn.Sequential(nn.Linear(size, 8), nn.Dropout(0.1), nn.Linear(8, actions))
        self._optimizer = torch.optim.Adam(self._learned.parameters(), 0.01)
        self._schedule = torch.optim.lr_scheduler.MultiStepLR(self._optimizer, [30, 90])
        self._parts = self._fixed, self._learned, self._optimizer, self._schedule

    def _error(self, observations):
        x = torch.as_tensor(observations)
        return (self._learned(x) - self._fixed(x)).abs()

    def observe(self, observations, actions):
        self._optimizer.zero_grad()
        self._error(observations).mean().backward()
        self._optimizer.step()
        self._schedule.step()

    def __call__(self, observations):
        return self._error(observations)

    def state_dict(self):
        return {index: part.state_dict() for index, part in enumerate(self._parts)}

    def load_state_dict(self, state):
        for index, part in enumerate(self._parts):
            part.load_state_dict(state[index])


class SlowingSGD(torch.optim.SGD):
    """Its learning rate becomes one of NumPy's numbers."""

    def step(self, closure=None):
        self.param_groups[0]["lr"] *= np.float64(0.99)
        return super().step(closure)
