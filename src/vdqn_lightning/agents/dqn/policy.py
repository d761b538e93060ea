"""A frozen network as something that plays."""

from typing import Any

import numpy as np

from vdqn_lightning.agents.dqn.network import QNetwork
from vdqn_lightning.agents.dqn.rules import epsilon_greedy, upper_bound_actions
from vdqn_lightning.core.spec import Array


class Policy:
    """Acts on the mean of the heads, with the noise off."""

    def __init__(self, network: QNetwork, seed: int = 0) -> None:
        self._network = network
        self._spec = network.spec
        self._rng = np.random.default_rng(seed)

    def values(self, observation: Any) -> tuple[Array, Array | None]:
        """Q and |σ|, each [actions]; σ is None without a σ stream."""
        q, sigma = self._values(self._as_batch(observation), with_sigma=True)
        return q[0], None if sigma is None else sigma[0]

    def act(self, observation: Any, epsilon: float = 0.0, c: float = 0.0) -> int:
        """The action with the largest Q + c·|σ|, as the environment's own space names it."""
        action = int(self.best_actions(self._as_batch(observation), c)[0])
        action = epsilon_greedy(action, epsilon, self._spec.actions, self._rng)
        return self._spec.first_action + action

    def best_actions(self, observations: Array, c: float) -> Array:
        """For a batch of observations, actions counted from 0."""
        return upper_bound_actions(*self._values(observations, c > 0, with_value=False), c)

    def _values(
        self, observations: Array, with_sigma: bool, with_value: bool = True
    ) -> tuple[Array, Array | None]:
        with self._network.noise.off():
            q, sigma = self._network.predict(observations, with_sigma, with_value)
        return q.mean(1), None if sigma is None else sigma.mean(1)

    def _as_batch(self, observation: Any) -> Array:
        shape = self._spec.observation_shape
        if np.shape(observation) != shape:
            raise ValueError(
                f"The policy takes observations of shape {shape}, as make_env() gives them, "
                f"not {np.shape(observation)}."
            )
        return np.array(observation, np.float32)[None]
