"""Coin-flip networks (Lobel et al., 2023), which estimate 1 / √N."""

import torch
from torch import Tensor
from torch.nn import functional

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.exploration.novelty.learned import NoveltyNetwork

COINS = 20
_SETS_OF_COINS = 16_411  # a prime, so that no rhythm of episodes gives a state the same sets


class CoinFlip(NoveltyNetwork):
    """Each transition has its own flips of ±1. Fitted to those of N visits, an output is their
    mean, whose square is 1 / N on average. Where nothing was fitted, the prior keeps it near 1.
    """

    coins: Tensor

    def __init__(self, config: Config, spec: EnvSpec) -> None:
        super().__init__(config, spec, (spec.actions, COINS))
        self.register_buffer("coins", 2 * torch.randint(2, (_SETS_OF_COINS, COINS)).char() - 1)

    def forward(self, observations: Tensor) -> Tensor:
        return _size(self._means(observations))

    def learn(self, batch: Batch, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        means = self._means(batch.observation)
        taken = means.gather(1, action[..., None].expand(-1, 1, COINS)).squeeze(1)
        flips = self.coins.index_select(0, batch.number % _SETS_OF_COINS).float()
        with torch.no_grad():
            novelty, following = _size(means), self(batch.next_observation)
        return novelty, following, functional.mse_loss(taken, flips)

    def _means(self, observations: Tensor) -> Tensor:
        trained, prior = self.outputs(observations)
        return trained + COINS**0.5 * functional.normalize(prior, dim=-1)


def _size(means: Tensor) -> Tensor:
    return means.square().mean(-1).sqrt().clamp(max=1)
