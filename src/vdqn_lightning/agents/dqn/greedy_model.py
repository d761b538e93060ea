"""The greedy policy in tensor operations alone, so that it can be exported."""

import numpy as np
import torch
from torch import Tensor, nn

from vdqn_lightning.agents.dqn.network import QNetwork


class GreedyModel(nn.Module):
    """Gives what `QPolicy.act` and `QPolicy.values` give for a batch."""

    env_actions: Tensor  # the environment's own name for each action

    def __init__(self, network: QNetwork) -> None:
        super().__init__()
        self.network = network
        names = [network.spec.env_action(index) for index in range(network.spec.actions)]
        self.register_buffer("env_actions", torch.from_numpy(np.array(names, np.int64)))

    def forward(self, observation: Tensor, action_mask: Tensor | None = None) -> dict[str, Tensor]:
        values, unit = self.network(observation), self.network.reward_unit
        q = values.q.mean(1)
        scores = q if action_mask is None else q.where(action_mask.bool(), -torch.inf)
        outputs = {"action": self.env_actions.index_select(0, scores.argmax(1)), "q": unit * q}
        if values.sigma is not None:
            outputs["sigma"] = unit * values.sigma.abs().mean(1)
        return outputs
