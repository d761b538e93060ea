"""Any Gymnasium observation, checked, as an image [channels, height, width] or a vector.

Each space is studied once, since Gymnasium's `contains` and `flatten` are too slow for every step.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError, describe
from vdqn_lightning.core.spec import Array, Image

MAX_DEPTH = 32  # of Dicts and Tuples within each other
FLOAT32_MAX = float(np.finfo(np.float32).max)  # the replay holds float32, where more is infinite
_MIN_IMAGE_PIXELS = 3  # a side; the smallest that a convolution takes
_MIN_PLANE_PIXELS = 36  # a side; a smaller matrix of numbers is more likely a table than a picture
_SUMMED_VALUES = 64  # up to here, Python's sum finds a NaN sooner than NumPy does
_WHOLE = (int, np.integer)
_MISFITS = (LookupError, TypeError, ValueError)

Keys = tuple[Any, ...]  # those that lead to an entry of the observation


class OutputError(ValueError):
    """Describes something that an environment should not have returned."""


class Encoder:
    """A Box of bytes stays bytes and is scaled by the network; all else becomes float32.

    `encode` always copies, as environments may reuse their arrays. With `codes`, bytes are not
    brightnesses, and are not scaled.
    """

    def __init__(self, space: Any, channels: str, codes: bool = False) -> None:
        self._space, self._channels, self._codes = space, channels, codes
        self.dtype, self.input_scale, self.binary = "float32", 1.0, True
        self.images: list[Image] = []
        self.guessed_shapes: list[tuple[int, ...]] = []  # whose channels could be at either end
        self.encode = self._encode_box if isinstance(space, spaces.Box) else self._encode_vector
        if isinstance(space, spaces.Box):
            self._check, self._image = _checker(space, False), self._as_image(space, 0)
            self.shape = self._image.planes if len(space.shape) > 1 else space.shape or (1,)
            self.dtype = "uint8" if space.dtype == np.uint8 else "float32"
            self._dtype = np.dtype(self.dtype)
            self.input_scale, self.binary = self._image.scale, space.dtype == bool
        else:
            self.shape = (0,)
            self._writers = [(*entry, self._writer(*entry)) for entry in _entries(space, ())]

    def _encode_box(self, observation: Any) -> Array:
        try:
            array = self._check(observation)
        except _MISFITS as error:
            raise _misfit((), self._space, error) from None
        if array.ndim == 1:
            return array.astype(self._dtype)
        return array.transpose(self._image.axes).astype(self._dtype, order="C").reshape(self.shape)

    def _encode_vector(self, observation: Any) -> Array:
        """The values of Gymnasium's `flatten`."""
        vector = np.zeros(self.shape, np.float32)
        for keys, space, write in self._writers:
            try:
                entry = observation
                for key in keys:
                    entry = entry[key]
                write(entry, vector)
            except _MISFITS as error:
                raise _misfit(keys, space, error) from None
        return vector

    def _writer(self, keys: Keys, space: Any) -> Callable[[Any, Array], Any]:
        """Makes room for an entry. The result checks its value and puts it among the zeros."""
        if isinstance(space, spaces.Tuple):  # its entries write themselves
            return lambda value, _: _check_length(value, len(space.spaces))
        try:
            span = slice(self.shape[0], self.shape[0] + spaces.flatdim(space))
        except (ValueError, NotImplementedError) as error:
            raise InputError(
                f"The values of the observation{_place(keys)} are {shown(space)}, of {type(space)},"
                " and so not arrays of a fixed size. Change them with a wrapper in env.wrappers. "
                "gymnasium.wrappers:FilterObservation drops an entry, and "
                "minigrid.wrappers:ImgObsWrapper drops MiniGrid's mission."
            ) from error
        self.shape = (span.stop,)
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            return _one_hot_writer(space, span.start)
        if not isinstance(space, spaces.Box | spaces.MultiBinary):
            self.binary = False
            return lambda value, vector: vector.__setitem__(span, _flattened(space, value))
        self.binary &= space.dtype == bool or isinstance(space, spaces.MultiBinary)
        if isinstance(space, spaces.Box) and len(space.shape) > 1:
            image = self._as_image(space, span.start)
            maybe_table = len(space.shape) == 2 and not image.fits_bytes
            if min(image.planes[1:]) >= (_MIN_PLANE_PIXELS if maybe_table else _MIN_IMAGE_PIXELS):
                self.images.append(image)
        check = _checker(space, bool(keys))
        return lambda value, vector: vector.__setitem__(span, check(value).ravel())

    def _as_image(self, space: spaces.Box, start: int) -> Image:
        shape, axes = space.shape, tuple(range(len(space.shape)))
        if len(shape) > 2 and self._channels != "first":
            if self._channels == "last" or shape[-1] < shape[-3]:
                axes = (*axes[:-3], axes[-1], axes[-3], axes[-2])
            elif shape[-3] in shape[-2:] and math.prod(shape[-2:]) > 1:
                self.guessed_shapes.append(shape)
        brightest = int(space.high.max()) if space.dtype == np.uint8 and not self._codes else 1
        return Image(start, shape, axes, 1 / max(brightest, 1), space.dtype in (np.uint8, bool))


def _entries(space: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    """The innermost spaces and the Tuples, whose lengths need a check."""
    if len(keys) > MAX_DEPTH:
        raise InputError(f"The observation space is nested more than {MAX_DEPTH} deep.")
    if not isinstance(space, spaces.Dict):
        yield keys, space
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _entries(part, (*keys, key))


def _place(keys: Keys) -> str:
    return "'s entry " + "".join(f"[{key!r}]" for key in keys) if keys else ""


def _misfit(keys: Keys, space: Any, error: Exception) -> OutputError:
    return OutputError(f"an observation{_place(keys)} outside {shown(space)} ({describe(error)}).")


def _checker(space: Any, may_be_number: bool) -> Callable[[Any], Array]:
    """Whole numbers must keep to their bounds. Floats may leave theirs, as they often do."""
    shape, dtype, is_float = space.shape, space.dtype, space.dtype.kind == "f"
    is_short = is_float and len(shape) == 1 and shape[0] <= _SUMMED_VALUES
    low, high = (space.low, space.high) if isinstance(space, spaces.Box) else (0, 1)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.nvec if isinstance(space, spaces.MultiDiscrete) else space.n
        low, high = space.start, space.start + (sizes - 1)
    least, most = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)
    dtype_suffices = not is_float and bool(np.all(low == least) and np.all(high == most))

    def check(value: Any) -> Array:
        array = np.asarray(value)
        if array.dtype is not dtype and array.dtype.kind not in "biuf":
            array = array.astype(np.float64)
        if array.shape != shape:
            if not (may_be_number and array.size == math.prod(shape) == 1):
                raise ValueError(f"it has shape {array.shape}, not {shape}")
            array = array.reshape(shape)
        if is_short and sum(map(abs, array.tolist())) <= FLOAT32_MAX:
            return array
        if is_float:
            if not float(np.abs(array).max(initial=0)) <= FLOAT32_MAX:
                raise ValueError("it is NaN or infinite")
        elif not (dtype_suffices and array.dtype == dtype):
            fits = (low <= array) & (array <= high)
            if array.dtype.kind == "f":
                fits &= array == np.floor(array)
            if not fits.all():
                raise ValueError(f"it holds {array[~fits][0]}")
        return array

    return check


def _check_length(value: Any, length: int) -> None:
    if len(value) != length:
        raise ValueError(f"it has {len(value)} entries")


def _one_hot_writer(space: Any, start: int) -> Callable[[Any, Array], None]:
    check, is_single = _checker(space, True), isinstance(space, spaces.Discrete)
    sizes = np.ravel(space.n if is_single else space.nvec).astype(int)
    offsets = start + sizes.cumsum() - sizes - np.ravel(space.start).astype(int)
    first, stop = (int(space.start), int(space.start) + int(space.n)) if is_single else (0, 0)

    def write(value: Any, vector: Array) -> None:
        if isinstance(value, _WHOLE) and first <= value < stop:  # the usual state of a Discrete
            vector[start + int(value) - first] = 1
        else:
            vector.put(offsets + check(value).astype(int).ravel(), 1)

    return write


def _flattened(space: Any, value: Any) -> Array:
    """For the rarer spaces: Text, OneOf, and users' own."""
    if isinstance(space, spaces.OneOf):  # whose `contains` would refuse floats outside their bounds
        parts = spaces.Tuple([spaces.Discrete(len(space)), space[value[0]]])
        Encoder(parts, "first").encode(value)
    return np.asarray_chkfinite(spaces.flatten(space, value), np.float32)
