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
        size, environments = network.box.size, len(ranks.share(config.env.count))
        self._acting_shape = environments, config.explore.candidates, size
        self._update_draws = 2 * (config.train.batch_size // ranks.size) * size

    def random_actions(self, observations: Array, allowed: Array | None) -> Array:
        self._count(observations)
        return self._spec.random_actions(len(observations), self._rng)

    def choose(
        self, observations: Array, allowed: Array | None, outputs: Array, epsilon: float
    ) -> tuple[Array, Array]:
        self._count(observations)
        candidates = outputs[..., : self._acting_shape[-1]]
        if self._config.explore.candidates == 1:
            return candidates[:, 0], np.zeros(len(candidates), bool)
        q, sigma = outputs[..., -2], None if self.c is None else outputs[..., -1]
        best = self._scoring(q, sigma, self._weight.c).argmax(1)
        nongreedy = best != q.argmax(1)
        self._weight.observe(nongreedy)
        return candidates[np.arange(len(best)), best], nongreedy

    def acting_noise(self) -> Array:
        return self._rng.standard_normal(self._acting_shape, np.float32)

    def loss_noise(self) -> Array:
        return self._rng.standard_normal(self._update_draws, np.float32)

    def _count(self, observations: Array) -> None:
        self._visit(observations, np.zeros(len(observations), np.int64))
