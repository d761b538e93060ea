"""Novelty from a network, for observations that never repeat."""

import dataclasses

import torch
from torch import Tensor, nn

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.exploration.novelty.base import Novelty
from vdqn_lightning.nets.network import unscaled
from vdqn_lightning.nets.normalizer import Normalizer
from vdqn_lightning.nets.streams import as_prior, plain_network


class NoveltyNetwork(nn.Module):
    """A trained network beside a fixed random one. Its `forward` gives novelty, [batch, actions].

    It is a part of the agent's network, and so shares its device, ranks, optimizer and checkpoint.
    """

    of_states = False  # whether all actions of a state are equally new

    def __init__(self, config: Config, spec: EnvSpec, outputs: tuple[int, int]) -> None:
        super().__init__()
        shape = dataclasses.replace(config.network, heads=1)
        self.normalizer = Normalizer(spec.observation_shape, shape.standardize_images)
        self.trained = plain_network(shape, unscaled(spec), outputs)
        self.prior = as_prior(plain_network(shape, unscaled(spec), outputs))

    def outputs(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The trained network's and the prior's, each [batch, *outputs]."""
        x = self.normalizer(observations)
        return self.trained(x).squeeze(1), self.prior(x).squeeze(1)

    def learn(self, batch: Batch, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The novelty of both observations, and the loss. `action` [batch, 1] is its column."""
        raise NotImplementedError

    def observe(self, observations: Array) -> None:
        """One step's observations, from all ranks."""
        self.normalizer.observe(observations)

    @torch.no_grad()
    def on_host(self, observations: Array) -> Array:
        novelty: Tensor = self(torch.from_numpy(observations).to(self.normalizer.mean.device))
        return novelty.cpu().numpy()


class LearnedNovelty(Novelty):
    """What the actor uses of the network."""

    def __init__(self, network: NoveltyNetwork) -> None:
        self._network = network

    def observe(self, observations: Array, keys: Array, actions: Array) -> None:
        self._network.observe(observations)

    def __call__(self, observations: Array, keys: Array) -> Array:
        return self._network.on_host(observations)
