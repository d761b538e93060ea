"""Acting in training: Eq. 10 or another rule, with ε on top."""

from typing import Any

import numpy as np
import torch

from vdqn_lightning.agents import rules
from vdqn_lightning.agents.bonus import make_novelty
from vdqn_lightning.agents.dqn.network import QNetwork
from vdqn_lightning.agents.scoring import Scoring
from vdqn_lightning.agents.sigma_weight import SigmaWeight
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.clock import Clock
from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.core.spec import Array
from vdqn_lightning.system.ranks import Ranks


class QExplorer:
    def __init__(
        self, config: Config, network: QNetwork, environments: int, ranks: Ranks, clock: Clock
    ) -> None:
        self._config = config
        self._actions = network.spec.actions
        self._rng = generator(config.seed, Purpose.EXPLORATION, ranks.rank)
        self._noise = network.noise
        self._noise.rng = generator(config.seed, Purpose.NOISE, ranks.rank)
        self._novelty = make_novelty(
            config.explore, network.spec, generator(config.seed, Purpose.BONUS, 0)
        )
        self._scoring = Scoring(config, ranks.rank)
        self._weight = SigmaWeight(config, clock, ranks)
        self._environments = np.arange(environments)
        self._heads = np.zeros(environments, np.int64)  # the one that plays each episode

    @property
    def c(self) -> float | None:
        return None if self._config.loss.sigma == "none" else self._weight.c

    def begin_episode(self, environment: int) -> None:
        self._heads[environment] = self._rng.integers(self._config.network.heads)

    def random_actions(self, observations: Array, allowed: Array | None) -> Array:
        if allowed is None:
            actions = self._rng.integers(self._actions, size=len(observations))
        else:
            actions = np.array([rules.random_action(self._actions, a, self._rng) for a in allowed])
        self._novelty.observe(observations, actions)
        return actions

    def choose(
        self, observations: Array, allowed: Array | None, outputs: Array, epsilon: float
    ) -> tuple[Array, int]:
        outputs = outputs[:, self._environments, self._heads]
        q, sigma = outputs[0], outputs[1] if len(outputs) > 1 else None
        if sigma is not None and self._config.explore.count_bonus:
            sigma = np.maximum(sigma, self._bonus(observations))
        best = rules.greedy_actions(self._scoring(q, sigma, self._weight.c), allowed)
        rngs = [self._rng] * len(best)
        actions = rules.epsilon_greedy(best, epsilon, self._actions, allowed, rngs)
        self._novelty.observe(observations, actions)
        nongreedy = int(np.count_nonzero(actions != rules.greedy_actions(q, allowed)))
        self._weight.observe(len(actions), nongreedy)
        return actions, nongreedy

    def with_bonus(self, batch: Batch) -> Batch:
        if not self._config.explore.count_bonus:
            return batch
        return batch._replace(
            bonus=torch.from_numpy(self._bonus(batch.observation.numpy())),
            next_bonus=torch.from_numpy(self._bonus(batch.next_observation.numpy())),
        )

    def _bonus(self, observations: Array) -> Array:
        """b, [n, actions]."""
        scale = self._config.explore.count_bonus
        return np.asarray(scale * self._novelty(observations), np.float32)

    def state_dict(self) -> dict[str, Any]:
        return {
            "rng": self._rng.bit_generator.state,
            "noise_rng": self._noise.rng.bit_generator.state,
            "novelty": self._novelty.state_dict(),
            "heads": self._heads.copy(),
            "scoring": self._scoring.state_dict(),
            "weight": self._weight.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._noise.rng.bit_generator.state = state["noise_rng"]
        self._novelty.load_state_dict(state["novelty"])
        self._heads[:] = state["heads"]
        if "scoring" in state:  # Older runs had a fixed c and drew nothing.
            self._scoring.load_state_dict(state["scoring"])
            self._weight.load_state_dict(state["weight"])
