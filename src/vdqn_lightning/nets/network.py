"""What every algorithm's network has in common."""

import dataclasses
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.nets.normalizer import Normalizer
from vdqn_lightning.nets.precision import has_native_bf16
from vdqn_lightning.nets.torsos import Torso


class Network(nn.Module):
    def __init__(self, config: Config, spec: EnvSpec) -> None:
        super().__init__()
        if config.train.shift_pixels and len(spec.observation_shape) != 3:
            raise InputError(
                f"train.shift_pixels needs observations that are images, but those of "
                f"{config.env.id} have shape {spec.observation_shape}. Set it to 0."
            )
        self.spec = spec
        normalizes, per_image = config.network.normalize_inputs, config.network.standardize_images
        self.normalizer = Normalizer(spec.observation_shape, per_image) if normalizes else None
        # What the torsos are built for. Normalized bytes need no further scaling.
        self.input_spec = unscaled(spec) if normalizes else spec
        self.compute_dtype = torch.float32
        self.novelty: Any = None  # the network of a learned `explore.bonus`
        # Q and σ are learned in this unit. The actor sets it under `env.normalize_rewards`.
        self.reward_unit = 1.0

    def inputs(self, observations: Tensor) -> Tensor:
        """Observations as the torsos take them."""
        x = observations if self.normalizer is None else self.normalizer(observations)
        return x.to(self.compute_dtype)

    def without_autocast(self) -> AbstractContextManager[object]:
        """`compute_dtype` holds even under a Trainer's mixed precision, and outputs are float32."""
        for device in ("cpu", "cuda", "mps"):
            if torch.is_autocast_enabled(device):
                return torch.autocast(device, enabled=False)
        return nullcontext()

    def acting_outputs(self, observations: Tensor, noise: Tensor) -> Tensor:
        """All that the explorer needs, in one tensor and with no read on the host.

        `noise` comes from `Explorer.acting_noise`.
        """
        raise NotImplementedError

    def shared_with_copies(self) -> list[object]:
        """The parts that a `SlowCopy` shares with it."""
        return [self.normalizer]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def convolutional(self) -> bool:
        return any(part.convolutional for part in self.modules() if isinstance(part, Torso))

    def set_precision(self, precision: str, device: torch.device | None = None) -> None:
        """Choose for `device`, else for the one that the network is on. Weights stay float32."""
        if precision == "auto":
            fast = self.convolutional and has_native_bf16(device or self.device)
            precision = "bf16" if fast else "32"
        self.compute_dtype = torch.bfloat16 if precision == "bf16" else torch.float32


def unscaled(spec: EnvSpec) -> EnvSpec:
    images = tuple(dataclasses.replace(image, scale=1.0) for image in spec.images)
    return dataclasses.replace(spec, input_scale=1.0, images=images)
