"""Acting in training: Eq. 10 or another rule, with ε on top."""

from typing import Any

import numpy as np

from vdqn_lightning.agents.dqn.network import QNetwork
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.clock import Clock
from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.core.spec import Array
from vdqn_lightning.exploration.action_rules import greedy_actions
from vdqn_lightning.exploration.epsilon import HeldActions, epsilon_greedy, random_action
from vdqn_lightning.exploration.explorer import Explorer
from vdqn_lightning.nets.layers import Noise
from vdqn_lightning.system.ranks import Ranks

NO_NOISE = np.zeros(0, np.float32)
_FLOOR_SPREAD = 1.25


class QExplorer(Explorer):
    def __init__(
        self,
        config: Config,
        network: QNetwork,
        environments: int,
        update_draws: int,
        ranks: Ranks,
        clock: Clock,
    ) -> None:
        super().__init__(config, network, ranks, clock)
        self._actions = network.spec.actions
        self._acting_draws, self._update_draws = network.acting_noise_size, update_draws
        self._noise_rng = generator(config.seed, Purpose.NOISE, ranks.rank)
        self._environments = np.arange(environments)
        self._heads = np.zeros(environments, np.int64)  # the one that plays each episode
        self._held = HeldActions(environments) if config.explore.epsilon_repeat else None

    def begin_episode(self, environment: int) -> None:
        self._heads[environment] = self._rng.integers(self._config.network.heads)
        if self._held:
            self._held.release(environment)

    def random_actions(self, observations: Array, allowed: Array | None) -> Array:
        if allowed is None:
            actions = self._spec.random_actions(len(observations), self._rng)
        else:
            actions = np.array([random_action(self._actions, a, self._rng) for a in allowed])
        self._visit(observations, actions)
        return actions

    def acting_noise(self) -> Array:
        return Noise.draw(self._acting_draws, self._noise_rng) if self._acting_draws else NO_NOISE

    def loss_noise(self) -> Array:
        return Noise.draw(self._update_draws, self._noise_rng) if self._update_draws else NO_NOISE

    def choose(
        self, observations: Array, allowed: Array | None, outputs: Array, epsilon: float
    ) -> tuple[Array, Array]:
        playing = outputs[:, self._environments, self._heads]
        q, sigma = playing[0], None if self._config.loss.sigma == "none" else playing[1]
        if sigma is not None and self._config.explore.count_bonus:
            floor = self._config.explore.count_bonus * self.novelty(observations)
            if self._config.loss.sigma_fades:
                # Else environments in the same state would all try the same new action.
                floor *= self._rng.uniform(1, _FLOOR_SPREAD, floor.shape)
            sigma = np.maximum(sigma, floor)
        best = greedy_actions(self._scoring(q, sigma, self._weight.c), allowed)
        explore = self._held or epsilon_greedy
        actions = explore(best, epsilon, self._actions, allowed, [self._rng] * len(best))
        self._visit(observations, actions)
        evaluations_q = outputs[-1 if self._config.network.noisy else 0].sum(1)  # of all heads
        nongreedy = actions != greedy_actions(evaluations_q, allowed)
        self._weight.observe(nongreedy)
        return actions, nongreedy

    def state_dict(self) -> dict[str, Any]:
        noise_rng = self._noise_rng.bit_generator.state
        state = {**super().state_dict(), "noise_rng": noise_rng, "heads": self._heads.copy()}
        return state | {"held": self._held.state.copy()} if self._held else state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._noise_rng.bit_generator.state = state["noise_rng"]
        self._heads[:] = state["heads"]
        if self._held:
            self._held.state[:] = state["held"]
