"""Acting in training: what every algorithm shares of choosing by σ."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.clock import Clock
from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.core.spec import Array
from vdqn_lightning.exploration.action_rules import Scoring
from vdqn_lightning.exploration.novelty import make_novelty
from vdqn_lightning.exploration.novelty.counts import Counts
from vdqn_lightning.exploration.sigma_weight import SigmaWeight
from vdqn_lightning.nets.network import Network
from vdqn_lightning.replay.buffer import NO_KEY
from vdqn_lightning.system.ranks import Ranks


class Explorer(ABC):
    """Acts in one rank's training environments.

    `observations` are [environments, ...]. `allowed` is their action masks, or None.
    """

    def __init__(self, config: Config, network: Network, ranks: Ranks, clock: Clock) -> None:
        self._config, self._spec, self._ranks = config, network.spec, ranks
        self._rng = generator(config.seed, Purpose.EXPLORATION, ranks.rank)
        self._novelty = make_novelty(config, network)
        self.counts = isinstance(self._novelty, Counts)
        # It finds the novelty of each batch, which a learned one leaves to the loss.
        self.reads_batches = self._novelty is not None and network.novelty is None
        self._keys = np.full(len(ranks.share(config.env.count)), NO_KEY)  # of what it sees now
        self._scoring = Scoring(config, ranks)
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
    def acting_noise(self) -> Array:
        """The random draws for the network's `acting_outputs`."""

    @abstractmethod
    def loss_noise(self) -> Array:
        """The random draws for the algorithm's loss."""

    def update_noise(self) -> Array:
        """All draws for one update. The explorer's generators are saved for a resume."""
        train = self._config.train
        if not (pixels := train.shift_pixels):
            return self.loss_noise()
        # A row's and a column's offset, for both images of each transition.
        count = 4 * train.batch_size // self._ranks.size
        offsets = self._rng.integers(-pixels, pixels + 1, count)
        return np.concatenate([self.loss_noise(), offsets], dtype=np.float32)

    @abstractmethod
    def choose(
        self, observations: Array, allowed: Array | None, outputs: Array, epsilon: float
    ) -> tuple[Array, Array]:
        """From the network's `acting_outputs`, the actions and whether each is not greedy."""

    def see(self, observations: Array, env_indices: Sequence[int]) -> Array:
        """The keys of what these environments now show, for counts and for the replay."""
        assert self._novelty is not None
        self._keys[list(env_indices)] = keys = self._novelty.keys(observations)
        return keys

    def with_novelty(self, batch: Batch, keys: Array) -> Batch:
        """`keys` [batch, 2] are the replay's, of both observations. Unknown ones are filled in."""
        assert self._novelty is not None
        both = batch.observation.numpy(), batch.next_observation.numpy()
        first, second = map(self._novelty, both, map(self._known, both, keys.T))
        return batch._replace(bonus=torch.from_numpy(first), next_bonus=torch.from_numpy(second))

    def _known(self, observations: Array, keys: Array) -> Array:
        """Fills in the keys that could not be found when their observations were first seen."""
        if isinstance(self._novelty, Counts) and (unknown := keys == NO_KEY).any():
            keys[unknown] = self._novelty.keys(observations[unknown])
        return keys

    def _visit(self, observations: Array, actions: Array) -> None:
        """Count the visits of all ranks, which must call this together."""
        if self._novelty is not None:
            keys = self._known(observations, self._keys)
            self._novelty.observe(*self._ranks.joined(observations, keys, actions))

    def novelty(self, observations: Array) -> Array:
        """[environments, actions], of what the environments now show."""
        assert self._novelty is not None
        return self._novelty(observations, self._known(observations, self._keys))

    def state_dict(self) -> dict[str, Any]:
        return {
            "rng": self._rng.bit_generator.state,
            "novelty": {} if self._novelty is None else self._novelty.state_dict(),
            "scoring": self._scoring.state_dict(),
            "weight": self._weight.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state, self._keys[:] = state["rng"], NO_KEY
        if self._novelty is not None:
            self._novelty.load_state_dict(state["novelty"])
        self._scoring.load_state_dict(state["scoring"])
        self._weight.load_state_dict(state["weight"])
