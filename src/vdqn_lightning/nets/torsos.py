"""The layers that the streams share: unscaled observations in, features [batch, features] out."""

import math

import torch
from torch import Tensor, nn

from vdqn_lightning.config.schema import NetworkConfig
from vdqn_lightning.core.errors import InputError, locate
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.nets.layers import Conv, Dense
from vdqn_lightning.system.plugins import import_callable

NATURE_MIN_PIXELS = 36


class Torso(nn.Module):
    features: int
    convolutional = False

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        self._scale = spec.input_scale

    def _scaled(self, x: Tensor) -> Tensor:
        return x if self._scale == 1 else x * self._scale


class NatureTorso(Torso):
    """The convolutions of Mnih et al. (2015)."""

    convolutional = True

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__(spec)
        shape = spec.observation_shape
        self.layers = nn.ModuleList(
            [Conv(shape[0], 32, 8, 4), Conv(32, 64, 4, 2), Conv(64, 64, 3, 1)]
        )
        self.features = 64 * math.prod(
            (pixels - NATURE_MIN_PIXELS) // 8 + 1 for pixels in shape[1:]
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        for layer, scale in zip(self.layers, (self._scale, 1, 1), strict=True):
            x = layer(x, scale).relu_()
        return x.permute(0, 2, 3, 1).flatten(1)  # in memory order, so nothing is copied


class MlpTorso(Torso):
    def __init__(self, spec: EnvSpec, units: tuple[int, ...]) -> None:
        super().__init__(spec)
        widths = [math.prod(spec.observation_shape), *units]
        self.layers = nn.ModuleList(map(Dense, widths, widths[1:]))
        self.features = widths[-1]

    def forward(self, x: Tensor) -> Tensor:
        x = self._scaled(x).flatten(1)
        for layer in self.layers:
            x = layer(x).relu_()
        return x


class UserTorso(Torso):
    """`module:name`, called with the observation's shape."""

    def __init__(self, spec: EnvSpec, reference: str) -> None:
        super().__init__(spec)
        shape = spec.observation_shape
        build = import_callable("network.torso", reference)
        try:
            self.body: nn.Module = build(shape)
            with torch.no_grad():
                self.features = self(torch.zeros(2, *shape)).shape[1]
        except Exception as error:
            raise InputError(
                f"network.torso {reference} failed on shape {shape}: {locate(error)}"
            ) from error
        self.convolutional = any(isinstance(m, nn.Conv2d) for m in self.body.modules())

    def forward(self, x: Tensor) -> Tensor:
        # Dropout and batch statistics belong to updates, not to acting or to targets.
        self.body.train(torch.is_grad_enabled())
        with torch.autocast(x.device.type, torch.bfloat16, enabled=x.dtype == torch.bfloat16):
            features: Tensor = self.body(self._scaled(x).contiguous())
        self.body.train()
        return features.flatten(1).to(x.dtype)


def make_torso(config: NetworkConfig, spec: EnvSpec) -> Torso:
    shape = spec.observation_shape
    if ":" in config.torso:
        return UserTorso(spec, config.torso)
    fits_nature = spec.is_image and min(shape[1:]) >= NATURE_MIN_PIXELS
    if config.torso == "nature" and not fits_nature:
        raise InputError(
            f"network.torso nature needs images of at least {NATURE_MIN_PIXELS} pixels a side, "
            f"but observations have shape {shape}. Use mlp or auto."
        )
    if fits_nature and config.torso != "mlp":
        return NatureTorso(spec)
    return MlpTorso(spec, config.mlp_units)
