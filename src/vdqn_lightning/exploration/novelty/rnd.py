"""Random network distillation (Burda et al., 2018)."""

import numpy as np
import torch
from torch import Tensor

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.exploration.novelty.learned import NoveltyNetwork
from vdqn_lightning.nets.normalizer import Normalizer

_FEATURES = 64
_GAMMA = 0.99  # of the intrinsic return


class Distillation(NoveltyNetwork):
    """The error in predicting the prior, over the running deviation of its discounted sum."""

    of_states = True

    def __init__(self, config: Config, spec: EnvSpec) -> None:
        super().__init__(config, spec, (1, _FEATURES))
        self._actions = spec.actions
        self._returns = np.zeros(1)  # of each environment, through the ends of its episodes
        self.of_returns = Normalizer((1,))

    def forward(self, observations: Tensor) -> Tensor:
        return self._scaled(self._errors(observations))

    def learn(self, batch: Batch, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        errors = self._errors(batch.next_observation)
        with torch.no_grad():
            novelty, following = self(batch.observation), self._scaled(errors)
        return novelty, following, errors.mean()

    @torch.no_grad()
    def observe(self, observations: Array) -> None:
        super().observe(observations)
        errors = self._errors(torch.from_numpy(observations).to(self.normalizer.mean.device))
        self._returns = _GAMMA * self._returns + errors.cpu().numpy()
        self.of_returns.observe(self._returns)

    def _errors(self, observations: Tensor) -> Tensor:
        trained, prior = self.outputs(observations)
        return (trained - prior).square().mean(-1)

    def _scaled(self, errors: Tensor) -> Tensor:
        # The first returns are all alike, and their deviation is no scale yet.
        return (errors * self.of_returns.scale).clamp(max=1).expand(-1, self._actions)

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(self._returns.copy())

    def set_extra_state(self, state: Tensor) -> None:
        self._returns = state.cpu().numpy().copy()
