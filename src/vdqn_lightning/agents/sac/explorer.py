"""Acting in training: Eq. 10 or another rule, over a few draws from the actor."""

import numpy as np

from vdqn_lightning.agents.sac.network import ActorCritic
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.clock import Clock
from vdqn_lightning.core.spec import Array
from vdqn_lightning.exploration.explorer import Explorer
from vdqn_lightning.system.ranks import Ranks


class CandidateExplorer(Explorer):
    """Continuous actions never repeat, so its counts are of states alone."""

    def __init__(self, config: Config, network: ActorCritic, ranks: Ranks, clock: Clock) -> None:
        super().__init__(config, network, ranks, clock)
        self._network = network
        self._batch_size = config.train.batch_size // ranks.size

    def random_actions(self, observations: Array, allowed: Array | None) -> Array:
        self._count(observations)
        return self._spec.random_actions(len(observations), self._rng)

    def choose(
        self, observations: Array, allowed: Array | None, outputs: Array, epsilon: float
    ) -> tuple[Array, int]:
        self._count(observations)
        mean, log_std = outputs[:, :, None]
        noise = self._normal(len(observations), self._config.explore.candidates)
        candidates = np.tanh(mean + np.exp(log_std) * noise)  # [environments, candidates, size]
        if self._config.explore.candidates == 1:
            return candidates[:, 0], 0
        q, sigma = self._network.predict(observations, candidates)
        best = self._scoring(q, sigma, self._weight.c).argmax(1)
        nongreedy = int(np.count_nonzero(best != q.argmax(1)))
        self._weight.observe(len(best), nongreedy)
        return candidates[np.arange(len(best)), best], nongreedy

    def update_noise(self) -> Array:
        """For one update's loss. It comes from here, since this generator is saved for a resume."""
        return self._normal(2, self._batch_size)

    def _normal(self, *shape: int) -> Array:
        return self._rng.standard_normal((*shape, self._network.box.size), np.float32)

    def _count(self, observations: Array) -> None:
        self._visit(observations, np.zeros(len(observations), np.int64))
