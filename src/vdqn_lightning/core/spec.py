"""What the agent and the replay need to know of an environment."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Image:
    """An image inside the flat vector of a Dict or Tuple observation."""

    start: int
    shape: tuple[int, ...]  # as its space declares it
    axes: tuple[int, ...]  # their order that ends in height and width
    scale: float  # the network multiplies its values by this
    fits_bytes: bool

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))

    @property
    def planes(self) -> tuple[int, int, int]:
        """[channels, height, width]"""
        *channels, height, width = (self.shape[axis] for axis in self.axes)
        return math.prod(channels), height, width


@dataclass(frozen=True)
class ActionBox:
    """Continuous actions. The agent's own are flat, and run from -1 at `low` to 1 at `high`."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return len(self.low)

    @functools.cached_property
    def bounds(self) -> Array:
        """[2, size], in float64."""
        return np.array([self.low, self.high], np.float64)

    def from_unit(self, unit: Any) -> Array:
        low, high = self.bounds
        action = (low + (high - low) * np.add(unit, 1, dtype=np.float64) / 2).clip(low, high)
        whole = np.dtype(self.dtype).kind != "f"
        return np.asarray(action.round() if whole else action, self.dtype).reshape(self.shape)

    def to_unit(self, action: Any) -> Array:
        low, high = self.bounds
        return np.asarray(2 * (np.ravel(action) - low) / np.where(high > low, high - low, 1) - 1)


@dataclass(frozen=True)
class EnvSpec:
    """An observation is the latest `stack` frames, joined along their first axis."""

    frame_shape: tuple[int, ...]  # [channels, height, width] or [features]
    dtype: str  # uint8 or float32
    actions: int  # how many there are to count, mask or number; 1 for a Box
    first_action: int = 0  # the environment's own name for action 0
    input_scale: float = 1.0  # the network multiplies observations by this
    stack: int = 1
    frame_skip: int = 1
    game: str | None = None  # the ROM's name, on Atari
    # A checkpoint of format 1 has none of the fields below.
    action_sizes: tuple[int, ...] = ()  # of the parts of a MultiDiscrete action
    action_starts: tuple[int, ...] = ()
    images: tuple[Image, ...] = ()
    binary: bool = False  # every value of a frame is 0 or 1
    box: ActionBox | None = None
    # The environment's own observation space as plain data, and `env.channels`.
    raw: dict[str, Any] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        images = tuple(Image(**image) for image in fields.get("images", ()))
        box = ActionBox(**fields["box"]) if fields.get("box") else None
        return cls(**{**fields, "images": images, "box": box})

    def env_action(self, action: Any) -> Any:
        """The environment's own action for the agent's, an index from 0 unless it is a Box's.

        Of a MultiDiscrete action, the last part varies fastest.
        """
        if self.box:
            return self.box.from_unit(action)
        if not self.action_sizes:
            return self.first_action + action
        return np.add(np.unravel_index(action, self.action_sizes), self.action_starts)

    def agent_action(self, action: Any) -> Any:
        """The inverse of `env_action`."""
        if self.box:
            return self.box.to_unit(action)
        if not self.action_sizes:
            return int(action) - self.first_action
        parts = tuple(np.subtract(action, self.action_starts))
        return int(np.ravel_multi_index(parts, self.action_sizes))

    def random_actions(self, count: int, rng: np.random.Generator) -> Array:
        if self.box:
            return rng.uniform(-1, 1, (count, self.box.size)).astype(np.float32)
        return rng.integers(self.actions, size=count)

    @property
    def action_dtype(self) -> np.dtype[Any]:
        """That of one of the agent's actions in a batch."""
        return np.dtype(("<f4", (self.box.size,)) if self.box else "<i8")

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (self.stack * self.frame_shape[0], *self.frame_shape[1:])

    @property
    def is_image(self) -> bool:
        return len(self.frame_shape) == 3

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.frame_shape) * np.dtype(self.dtype).itemsize


def spans_between(spans: list[slice], size: int) -> list[slice]:
    """The parts of a vector of `size` values that these ordered spans leave out."""
    starts, stops = [0, *(span.stop for span in spans)], [*(span.start for span in spans), size]
    return [slice(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]
