"""The layers that turn a torso's features into one kind of output."""

import dataclasses
import math
from collections.abc import Callable

from torch import Tensor, nn

from vdqn_lightning.config.schema import NetworkConfig
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.nets.layers import Dense, norm_if
from vdqn_lightning.nets.torsos import make_torso


class Stream(nn.Module):
    """One hidden layer for each head: [batch, features] to [batch, heads, *shape]."""

    def __init__(
        self,
        features: int,
        shape: tuple[int, ...],
        config: NetworkConfig,
        layer: Callable[..., Dense] = Dense,
    ) -> None:
        super().__init__()
        self._shape = (config.heads, *shape)
        self.hidden = layer(features, config.heads * config.hidden_units)
        self.norm = norm_if(config.layer_norm, config.heads * config.hidden_units, config.heads)
        self.output = layer(config.hidden_units, math.prod(shape), config.heads)

    def forward(self, features: Tensor) -> Tensor:
        # float32 from here on: at Q = 100, bf16 resolves only 0.5, which would erase c·σ.
        output: Tensor = self.output(self.norm(self.hidden(features)).relu_().float())
        return output.view(-1, *self._shape)


def plain_network(config: NetworkConfig, spec: EnvSpec, shape: tuple[int, ...]) -> nn.Module:
    """A torso and a stream, without LayerNorm."""
    plain = dataclasses.replace(config, layer_norm=False)
    torso = make_torso(plain, spec)
    return nn.Sequential(torso, Stream(torso.features, shape, plain))


def as_prior(network: nn.Module) -> nn.Module:
    """Make it a fixed random function of the observation (Osband et al., 2018)."""
    # The usual start is mostly bias, alike in all states. This one keeps the input's variance.
    for name, weight in network.named_parameters():
        if weight.is_meta:  # Only its shape is wanted, and drawing there would import much.
            continue
        if weight.ndim > 1:
            nn.init.kaiming_normal_(weight)
        elif name.endswith("bias"):
            nn.init.zeros_(weight)
    return network.requires_grad_(False)
