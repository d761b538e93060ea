"""A Q-network as something that plays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vdqn_lightning.agents.dqn.greedy_model import GreedyModel
from vdqn_lightning.agents.dqn.network import QNetwork
from vdqn_lightning.config.schema import Config, EvalConfig
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.raw_observations import ObservationReader
from vdqn_lightning.exploration.action_rules import greedy_actions, upper_bound
from vdqn_lightning.exploration.epsilon import epsilon_greedy


class QPolicy:
    """Acts on the mean of the heads, with the noise off."""

    def __init__(self, network: QNetwork, config: Config) -> None:
        self._network = network
        self._spec = network.spec
        self._read = ObservationReader(network.spec)
        self._needs_mask = config.env.action_mask
        self._rng = np.random.default_rng(config.seed)

    def values(self, observation: Any, raw: bool | None = None) -> tuple[Array, Array | None]:
        observations, is_batch = self._read(observation, raw)
        q, sigma = self._values(observations, with_sigma=True)
        rows, unit = slice(None) if is_batch else 0, self._network.reward_unit
        return unit * q[rows], None if sigma is None else unit * sigma[rows]

    def act(
        self,
        observation: Any,
        epsilon: float = 0.0,
        c: float = 0.0,
        mask: Any = None,
        raw: bool | None = None,
    ) -> Any:
        if mask is None and self._needs_mask:
            raise ValueError(
                "This agent was trained with env.action_mask, so its values of forbidden actions "
                'mean nothing. Pass mask=info["action_mask"].'
            )
        observations, is_batch = self._read(observation, raw)
        allowed = None if mask is None else self._as_masks(mask, len(observations), is_batch)
        indices = self._actions(observations, allowed, epsilon, c, [self._rng] * len(observations))
        actions = [self._spec.env_action(index) for index in indices]
        return np.array(actions) if is_batch else actions[0]

    def alternatives(self, observation: Array) -> tuple[list[Any], Array, Array | None]:
        q, sigma = self.values(observation, raw=False)
        return [self._spec.env_action(index) for index in range(len(q))], q, sigma

    def as_module(self) -> GreedyModel:
        return GreedyModel(self._network)

    def evaluation_actions(
        self,
        observations: Array,
        allowed: Array | None,
        config: EvalConfig,
        rngs: Sequence[np.random.Generator],
    ) -> list[int]:
        return self._actions(observations, allowed, config.epsilon, config.c, rngs)

    def _actions(
        self,
        observations: Array,
        allowed: Array | None,
        epsilon: float,
        c: float,
        rngs: Sequence[np.random.Generator],
    ) -> list[int]:
        q, sigma = self._values(observations, with_sigma=c > 0, with_value=False)
        best = greedy_actions(upper_bound(q, sigma, c), allowed)
        return list(epsilon_greedy(best, epsilon, self._spec.actions, allowed, rngs).tolist())

    def _as_masks(self, mask: Any, count: int, is_batch: bool) -> Array:
        if self._spec.action_sizes:  # whose masks have several forms
            if is_batch and type(mask) is tuple and np.ndim(mask[0]) == 2:  # a batch for each part
                mask = zip(*mask, strict=True)
            try:
                mask = [self._spec.allowed(one) for one in (mask if is_batch else [mask])]
            except ValueError as error:
                raise ValueError(f"mask {error}") from None
        allowed, actions = np.atleast_2d(np.asarray(mask, bool)), self._spec.actions
        if allowed.shape != (count, actions):
            raise ValueError(
                f"mask needs {actions} entries for each observation, not shape {np.shape(mask)}."
            )
        if not allowed.any(1).all():
            raise ValueError("mask allows no action.")
        return allowed

    def _values(
        self, observations: Array, with_sigma: bool, with_value: bool = True
    ) -> tuple[Array, Array | None]:
        q, sigma = self._network.predict(observations, with_sigma, with_value)
        return q.mean(1), None if sigma is None else sigma.mean(1)
