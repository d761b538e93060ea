"""What the agent and the replay need to know of an environment."""

import functools
import math
import reprlib
from contextlib import suppress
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
    def _ranges(self) -> tuple[Array, Array, Array]:
        """The low and high bounds and half their distance, in float64."""
        low, high = np.array([self.low, self.high], np.float64)
        return low, high, (high - low) / 2

    def from_unit(self, unit: Any) -> Array:
        low, high, half_width = self._ranges
        action = low + half_width * np.add(unit, 1, dtype=np.float64)
        action = np.minimum(np.maximum(action, low), high)  # `clip` takes several times as long.
        whole = np.dtype(self.dtype).kind != "f"
        return np.asarray(action.round() if whole else action, self.dtype).reshape(self.shape)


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
    action_sizes: tuple[int, ...] = ()  # of the parts of a MultiDiscrete action
    action_starts: tuple[int, ...] = ()
    images: tuple[Image, ...] = ()
    binary: bool = False  # every value of a frame is 0 or 1
    box: ActionBox | None = None
    pads_images: bool = True  # so that the torso `nature` sees every pixel; not in older networks
    # The environment's own observation space as plain data, and `env.channels`.
    raw: dict[str, Any] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        images = tuple(Image(**image) for image in fields["images"])
        box = ActionBox(**fields["box"]) if fields["box"] else None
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

    def allowed(self, mask: Any) -> Array:
        """[actions] of bool. The mask of a MultiDiscrete action may also be a table of the
        combinations, or cover each part: in a tuple, as Gymnasium has it, or joined end to end.
        """
        sizes = self.action_sizes
        readings: list[list[Any]] = []
        with suppress(TypeError, ValueError):  # ragged, or not numbers
            whole = np.array(mask, np.float64)
            if not whole.any():
                return np.zeros(self.actions, bool)
            if whole.shape == (self.actions,) or (whole.shape == sizes and type(mask) is not tuple):
                readings.append([whole.ravel()])
            if len(sizes) > 1 and whole.shape == (sum(sizes),):
                readings.append(np.split(whole, np.cumsum(sizes[:-1])))
        with suppress(TypeError, ValueError):
            is_table = readings and isinstance(mask, np.ndarray)
            if sizes and not is_table and [np.shape(part) for part in mask] == list(zip(sizes)):
                readings.append([np.array(part, np.float64) for part in mask])
        forms = f" Give a tuple with a mask for each part, or a NumPy table of shape {sizes}."
        if len(readings) > 1:
            raise ValueError(f"could cover either the parts or their combinations.{forms}")
        if not readings or any((part * (1 - part)).any() for part in readings[0]):
            raise ValueError(
                f"is {reprlib.repr(mask)}. It must hold a 0 or a 1 for each of the "
                f"{self.actions} actions.{forms if sizes else ''}"
            )
        return np.asarray(functools.reduce(np.outer, readings[0]).ravel() == 1)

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
    def frame_bytes(self) -> int:
        return math.prod(self.frame_shape) * np.dtype(self.dtype).itemsize


def describe_change(stored: EnvSpec, found: EnvSpec) -> str | None:
    """How the environment differs from the stored one, if it does. A Dict's entries go by name."""
    before, now = (_facts(spec, stored, found) for spec in (stored, found))
    for subject in {**now, **before}:
        was, is_now = (facts.get(subject, "absent") for facts in (before, now))
        if was != is_now:
            return f"its {subject} was {was} and is {is_now}"
    return None


def _facts(spec: EnvSpec, stored: EnvSpec, found: EnvSpec) -> dict[str, str]:
    """What to compare of `spec`, by subject. What either of the two lacks is left out."""
    actions = f"Discrete({spec.actions}, start={spec.first_action})"
    if spec.action_sizes:
        actions = f"MultiDiscrete({list(spec.action_sizes)}, start={list(spec.action_starts)})"
    if box := spec.box:
        actions = f"Box({list(box.low)}, {list(box.high)}, {box.shape}, {box.dtype})"
    # A Dict's entries may be reordered, so an image's offset is compared only if they were not.
    form = "{} up to {:.0f}" + " from value {}" * (stored.raw == found.raw)
    images = sorted(form.format(i.shape, 1 / i.scale, i.start) for i in spec.images)
    return {
        **(_entries(spec.raw["space"], "") if spec.raw and stored.raw and found.raw else {}),
        "observation's shape": f"{spec.observation_shape} of {spec.dtype}",
        "action space": actions,
        # Bytes that are codes have no bound that matters.
        "observation's upper bound": ""
        if found.input_scale == 1
        else f"{1 / spec.input_scale:.0f}",
        "list of images": ", ".join(images) if stored.images and found.images else "",
    }


def _entries(space: list[Any], path: str) -> dict[str, str]:
    """The innermost spaces of a description, by their places in the observation."""
    kind, *details = space
    if kind not in ("Dict", "Tuple", "OneOf"):
        subject = f"observation's entry {path}" if path else "observation space"
        return {subject: f"{kind}({', '.join(map(str, details))})"}
    parts = details[0] if kind == "Dict" else enumerate(details[0])
    return {k: v for key, part in parts for k, v in _entries(part, f"{path}[{key!r}]").items()}


def spans_between(spans: list[slice], size: int) -> list[slice]:
    """The parts of a vector of `size` values that these ordered spans leave out."""
    starts, stops = [0, *(span.stop for span in spans)], [*(span.start for span in spans), size]
    return [slice(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]
