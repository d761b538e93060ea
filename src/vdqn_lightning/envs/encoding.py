"""Any Gymnasium observation as an image [channels, height, width] or a vector [features]."""

from typing import Any

import numpy as np
from gymnasium import spaces

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import Array


class Encoder:
    """Bytes stay bytes and are scaled by the network; all else becomes float32."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        try:
            size = spaces.flatdim(space)
        except (ValueError, NotImplementedError) as error:
            raise InputError(
                f"Observations of {shown(space)} are not arrays of a fixed size. Wrap the "
                "environment so that it gives Box or Discrete ones, or a Dict or Tuple of those."
            ) from error
        self._space = space
        self._axes: tuple[int, ...] | None = None
        self.dtype, self.input_scale = "float32", 1.0
        self.shape: tuple[int, ...] = (size,)
        if isinstance(space, spaces.Box):
            self._axes = _channels_first(space.shape)
            if space.dtype == np.uint8:
                self.dtype, self.input_scale = "uint8", 1 / max(int(space.high.max()), 1)
            if len(space.shape) > 1:
                *channels, height, width = (space.shape[axis] for axis in self._axes)
                self.shape = (int(np.prod(channels)), height, width)

    def __call__(self, observation: Any) -> Array:
        """Always a copy, as environments may reuse their arrays."""
        if self._axes is None:
            return np.array(spaces.flatten(self._space, observation), np.float32)
        array = np.asarray(observation)
        if array.shape != self._space.shape:
            raise ValueError(f"an observation has shape {array.shape}, not {self._space.shape}")
        encoded = array.transpose(self._axes).astype(self.dtype, order="C")
        narrowed = self.dtype == "uint8" and array.dtype != np.uint8
        if narrowed and not np.array_equal(encoded, array.transpose(self._axes)):
            raise ValueError("an observation does not fit the uint8 that its space declares")
        return encoded.reshape(self.shape)


def _channels_first(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The order of axes that ends in height and width. The channels are the shorter end."""
    axes = tuple(range(len(shape)))
    if len(shape) >= 3 and shape[-1] < shape[-3]:
        return (*axes[:-3], axes[-1], axes[-3], axes[-2])
    return axes
