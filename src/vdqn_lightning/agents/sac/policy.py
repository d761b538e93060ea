"""The actor's mode as something that plays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vdqn_lightning.agents.sac.network import ActorCritic
from vdqn_lightning.config.schema import EvalConfig
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.raw_observations import ObservationReader

_SHOWN_DEVIATIONS = np.arange(-3, 4, dtype=np.float32)[:, None] / 2


class ModePolicy:
    def __init__(self, network: ActorCritic) -> None:
        self._network = network
        self._read = ObservationReader(network.spec)

    def act(
        self,
        observation: Any,
        epsilon: float = 0.0,
        c: float = 0.0,
        mask: Any = None,
        raw: bool | None = None,
    ) -> Any:
        if epsilon or c or mask is not None:
            raise ValueError("A SAC policy takes the actor's mode, with no epsilon, c or mask.")
        observations, is_batch = self._read(observation, raw)
        actions = [self._network.box.from_unit(action) for action in self._modes(observations)]
        return np.array(actions) if is_batch else actions[0]

    def values(self, observation: Any, raw: bool | None = None) -> tuple[Array, Array | None]:
        observations, is_batch = self._read(observation, raw)
        q, sigma = self._network.predict(observations, self._modes(observations)[:, None])
        index = np.s_[:, 0] if is_batch else np.s_[0, 0]
        return q[index], None if sigma is None else sigma[index]

    def alternatives(self, observation: Array) -> tuple[list[Any], Array, Array | None]:
        """The mode, and actions up to 1.5 deviations below and above it."""
        mean, log_std = self._network.gaussian_on_host(observation[None])
        actions = np.tanh(mean + np.exp(log_std) * _SHOWN_DEVIATIONS)
        q, sigma = self._network.predict(observation[None], actions[None])
        named = [self._network.box.from_unit(action) for action in actions]
        return named, q[0], None if sigma is None else sigma[0]

    def as_module(self) -> nn.Module:
        return _ModeModel(self._network)

    def evaluation_actions(
        self,
        observations: Array,
        allowed: Array | None,
        config: EvalConfig,
        rngs: Sequence[np.random.Generator],
    ) -> list[Any]:
        return list(self._modes(observations))

    def _modes(self, observations: Array) -> Array:
        return np.asarray(np.tanh(self._network.gaussian_on_host(observations)[0]))


class _ModeModel(nn.Module):
    """Gives what `ModePolicy.act` and `ModePolicy.values` give for a batch."""

    def __init__(self, network: ActorCritic) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor) -> dict[str, Tensor]:
        box, mode = self.network.box, self.network.gaussian(observation)[0].tanh()
        low, high = (torch.tensor(bound, dtype=torch.float64) for bound in (box.low, box.high))
        action = (low + (high - low) * (mode + 1) / 2).clamp(low, high)
        dtype = getattr(torch, box.dtype)
        action = action if dtype.is_floating_point else action.round()
        q, sigma = self.network.judge(observation, mode[:, None])
        unit = self.network.reward_unit
        outputs = {"action": action.to(dtype).view(-1, *box.shape), "q": unit * q[:, 0]}
        return outputs if sigma is None else outputs | {"sigma": unit * sigma[:, 0]}
