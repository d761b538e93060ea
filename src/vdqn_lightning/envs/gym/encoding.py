"""Any Gymnasium observation as an image [channels, height, width] or a vector [features]."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import Array, Image
from vdqn_lightning.envs.gym import space_checks
from vdqn_lightning.envs.gym.space_checks import ObservationError

MAX_DEPTH = 32  # of Dicts and Tuples within each other
_MIN_IMAGE_PIXELS = 3  # a side; the smallest that a convolution takes
_MIN_PLANE_PIXELS = 36  # a side; a smaller matrix of numbers is more likely a table than a picture

Writer = Callable[[Any, Array], None]  # checks an entry, and puts it into a vector of zeros


class Encoder:
    """A Box of bytes stays bytes and is scaled by the network; all else becomes float32.

    `encode` checks an observation and always copies it, as environments may reuse their arrays.
    With `codes`, bytes are not brightnesses, and are not scaled.
    """

    def __init__(self, space: spaces.Space[Any], channels: str, codes: bool = False) -> None:
        self._channels, self._codes = channels, codes
        self.dtype, self.input_scale = "float32", 1.0
        self.images: list[Image] = []
        self.binary = True
        self.guessed_shapes: list[tuple[int, ...]] = []  # whose channels could be at either end
        self.shape: tuple[int, ...] = ()
        self._size = 0  # of the entries that have a writer so far
        self.encode = self._box(space) if isinstance(space, spaces.Box) else self._vector(space)

    def _box(self, space: spaces.Box) -> Callable[[Any], Array]:
        self.binary = space.dtype == bool
        if space.dtype == np.uint8:
            self.dtype, self.input_scale = "uint8", self._scale(space)
        check, dtype = space_checks.array_of(space, ""), np.dtype(self.dtype)
        if len(space.shape) == 1:
            self.shape = space.shape
            return lambda observation: check(observation).astype(dtype)
        axes = self._axes(space.shape)
        shape = self.shape = Image(0, space.shape, axes, 1, False).planes if axes else (1,)
        return lambda value: check(value).transpose(axes).astype(dtype, order="C").reshape(shape)

    def _vector(self, space: spaces.Space[Any]) -> Callable[[Any], Array]:
        """The values of Gymnasium's `flatten`."""
        write = self._writer(space, "", 0)
        shape = self.shape = (self._size,)

        def encode(observation: Any) -> Array:
            vector = np.zeros(shape, np.float32)
            write(observation, vector)
            return vector

        return encode

    def _writer(self, space: spaces.Space[Any], path: str, depth: int) -> Writer:
        if isinstance(space, spaces.Dict | spaces.Tuple):
            return self._entries_writer(space, path, depth)
        start = self._size
        self._size += _flat_size(space, path)
        span = slice(start, self._size)
        if isinstance(space, spaces.Discrete):
            place = space_checks.whole_number(space, path)
            return lambda value, vector: vector.__setitem__(start + place(value), 1)
        if isinstance(space, spaces.MultiDiscrete):
            check, sizes = space_checks.array_of(space, path), space.nvec.astype(int).ravel()
            offsets = start + sizes.cumsum() - sizes - space.start.astype(int).ravel()
            return lambda value, vector: vector.put(offsets + check(value).astype(int).ravel(), 1)
        if isinstance(space, spaces.Box | spaces.MultiBinary):
            if isinstance(space, spaces.Box):
                self._note_box(space, start)
            check = space_checks.array_of(space, path)
            return lambda value, vector: vector.__setitem__(span, check(value).ravel())
        self.binary = False
        return lambda value, vector: vector.__setitem__(span, _flattened(space, value, path))

    def _entries_writer(self, space: spaces.Dict | spaces.Tuple, path: str, depth: int) -> Writer:
        if depth == MAX_DEPTH:
            raise InputError(f"The observation space is nested more than {MAX_DEPTH} deep.")
        is_tuple = isinstance(space, spaces.Tuple)
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        writers = [(key, self._writer(part, f"{path}[{key!r}]", depth + 1)) for key, part in parts]

        def write(value: Any, vector: Array) -> None:
            for key, write_entry in writers:
                try:
                    entry = value[key]
                except (LookupError, TypeError):
                    raise ObservationError(path, f"lacks the entry [{key!r}]", space) from None
                write_entry(entry, vector)
            if is_tuple and len(value) != len(writers):
                raise ObservationError(path, f"has {len(value)} entries", space)

        return write

    def _note_box(self, space: spaces.Box, start: int) -> None:
        self.binary &= space.dtype == bool
        if len(space.shape) < 2:
            return
        fits_bytes = space.dtype in (np.uint8, bool)
        image = Image(start, space.shape, self._axes(space.shape), self._scale(space), fits_bytes)
        maybe_table = len(space.shape) == 2 and not fits_bytes
        if min(image.planes[1:]) >= (_MIN_PLANE_PIXELS if maybe_table else _MIN_IMAGE_PIXELS):
            self.images.append(image)

    def _scale(self, space: spaces.Box) -> float:
        return (
            1 / max(int(space.high.max()), 1)
            if space.dtype == np.uint8 and not self._codes
            else 1.0
        )

    def _axes(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The order of axes that ends in height and width."""
        axes = tuple(range(len(shape)))
        if len(shape) < 3 or self._channels == "first":
            return axes
        if self._channels == "last" or shape[-1] < shape[-3]:
            return (*axes[:-3], axes[-1], axes[-3], axes[-2])
        if shape[-3] in shape[-2:] and math.prod(shape[-2:]) > 1:
            self.guessed_shapes.append(shape)
        return axes


def in_stored_order(space: Any, stored: list[Any] | None) -> Any:
    """`space`, with the entries of each Dict in the order that its stored description has."""
    match space, stored:
        case spaces.Dict(), ["Dict", entries] if space.keys() == dict(entries).keys():
            return spaces.Dict([(key, in_stored_order(space[key], part)) for key, part in entries])
        case spaces.Tuple() | spaces.OneOf(), ["Tuple" | "OneOf", parts]:
            stored_parts = itertools.chain(parts, itertools.repeat(None))
            kind = spaces.Tuple if isinstance(space, spaces.Tuple) else spaces.OneOf
            return kind(list(map(in_stored_order, space.spaces, stored_parts)))
    return space


def _flat_size(space: spaces.Space[Any], path: str) -> int:
    try:
        return spaces.flatdim(space)
    except (ValueError, NotImplementedError) as error:
        problem = f"are {shown(space)}, and so not arrays of a fixed size."
        if path:
            raise InputError(
                f"The values of the observation's entry {path} {problem} Drop it with a wrapper in "
                "env.wrappers, such as {class_path: gymnasium.wrappers:FilterObservation, "
                "init_args: {filter_keys: [the entries to keep]}}."
            ) from error
        raise InputError(
            f"Observations {problem} Wrap the environment, with env.wrappers, so that it gives "
            "Box or Discrete ones, or a Dict or Tuple of those."
        ) from error


def _flattened(space: spaces.Space[Any], value: Any, path: str) -> Any:
    """For the rarer spaces: Text, OneOf, and users' own."""
    if isinstance(space, spaces.OneOf):
        index = space_checks.whole_number(spaces.Discrete(len(space)), f"{path}[0]")(value[0])
        # OneOf's own `contains` would refuse floats outside their bounds.
        Encoder(spaces.Tuple([space[index]]), "first").encode((value[1],))
    elif isinstance(space, spaces.Text) and not (
        isinstance(value, str)
        and len(value) <= space.max_length
        and space.character_set.issuperset(value)
    ):
        raise ObservationError(path, f"is {shown(value)}, which is outside its space", space)
    flat = np.asarray(spaces.flatten(space, value), np.float32)
    if not np.isfinite(flat).all():
        raise ObservationError(path, "is NaN or infinite", space)
    return flat
