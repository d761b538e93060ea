"""The layers that turn a torso's features into one kind of output."""

import math
from collections.abc import Callable

from torch import Tensor, nn

from vdqn_lightning.config.schema import NetworkConfig
from vdqn_lightning.nets.layers import Dense, norm_if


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
