"""Acting in training: what every algorithm shares of choosing by σ."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.clock import Clock
from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.exploration.action_rules import Scoring
from vdqn_lightning.exploration.novelty import make_novelty
from vdqn_lightning.exploration.sigma_weight import SigmaWeight
from vdqn_lightning.system.ranks import Ranks


class Explorer(ABC):
    """Acts in one rank's training environments.

    `observations` are [environments, ...]. `allowed` is their action masks, or None.
    """

    def __init__(self, config: Config, spec: EnvSpec, ranks: Ranks, clock: Clock) -> None:
        self._config, self._spec, self._ranks = config, spec, ranks
        self._rng = generator(config.seed, Purpose.EXPLORATION, ranks.rank)
        self._novelty = make_novelty(config, spec)
        self._scoring = Scoring(config, ranks.rank)
        self._weight = SigmaWeight(config, clock, ranks)

    @property
    def c(self) -> float | None:
        """The weight that σ has now, or None without σ."""
        return None if self._config.loss.sigma == "none" else self._weight.c

    def begin_episode(self, environment: int) -> None:  # noqa: B027 - few need it
        pass

    @abstractmethod
    def random_actions(self, observations: Array, allowed: Array | None) -> Array: ...

    @abstractmethod
    def choose(
        self, observations: Array, allowed: Array | None, outputs: Array, epsilon: float
    ) -> tuple[Array, int]:
        """From the network's `acting_outputs`, the actions and how many are not greedy."""

    def with_bonus(self, batch: Batch) -> Batch:
        """The batch, with what the loss needs to know of earlier visits."""
        if self._novelty is None:
            return batch
        return batch._replace(
            bonus=torch.from_numpy(self._bonus(batch.observation.numpy())),
            next_bonus=torch.from_numpy(self._bonus(batch.next_observation.numpy())),
        )

    def _bonus(self, observations: Array) -> Array:
        """b, [n, actions]."""
        assert self._novelty is not None
        scale = self._config.explore.count_bonus
        return np.asarray(scale * self._novelty(observations), np.float32)

    def _visit(self, observations: Array, actions: Array) -> None:
        """Count the visits of all ranks, which must call this together."""
        if self._novelty is not None:
            visits = self._ranks.gather((observations, actions))
            self._novelty.observe(*map(np.concatenate, zip(*visits, strict=True)))

    def state_dict(self) -> dict[str, Any]:
        return {
            "rng": self._rng.bit_generator.state,
            "novelty": {} if self._novelty is None else self._novelty.state_dict(),
            "scoring": self._scoring.state_dict(),
            "weight": self._weight.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        if self._novelty is not None:
            self._novelty.load_state_dict(state["novelty"])
        self._scoring.load_state_dict(state["scoring"])
        self._weight.load_state_dict(state["weight"])
