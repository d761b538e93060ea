"""Checks of an observation's entries against their spaces.

Each function here studies a space once and returns a check that is quick enough for every step.
A `path` is the entry's place in the observation, such as `['arm'][0]`, or empty for the whole.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.spec import Array

FLOAT32_MAX = float(np.finfo(np.float32).max)  # the replay holds float32, where more is infinite
_SUMMED_VALUES = 64  # up to here, Python's sum finds a NaN sooner than NumPy does


class OutputError(ValueError):
    """Describes something that an environment should not have returned."""


class ObservationError(OutputError):
    def __init__(self, path: str, problem: str, space: spaces.Space[Any]) -> None:
        subject = f"whose entry {path}" if path else "that"
        super().__init__(f"an observation {subject} {problem}. Its space is {shown(space)}.")


def whole_number(space: spaces.Discrete[Any], path: str) -> Callable[[Any], int]:
    """Gives the value's place in the space, counted from 0."""
    first, count = int(space.start), int(space.n)

    def check(value: Any) -> int:
        if type(value) is not int:
            array = _numbers(value, path, space)
            if array.size != 1:
                raise ObservationError(path, f"has shape {array.shape}, not ()", space)
            value = array.item()
        if not 0 <= value - first < count or value % 1:
            raise ObservationError(path, f"is {value}, which is outside its space", space)
        return int(value) - first

    return check


def array_of(space: Any, path: str) -> Callable[[Any], Array]:
    """For a Box, MultiBinary or MultiDiscrete. Floats may leave their bounds, as they often do."""
    shape, dtype = space.shape, space.dtype
    single = bool(path) and math.prod(shape) == 1  # such an entry is often a plain number
    check_values = _finite(space, path) if dtype.kind == "f" else _whole_and_bounded(space, path)

    def check(value: Any) -> Array:
        usual = type(value) is np.ndarray and value.dtype == dtype
        array: Array = value if usual else _numbers(value, path, space)
        if array.shape != shape:
            if not (single and array.size == 1):
                raise ObservationError(path, f"has shape {array.shape}, not {shape}", space)
            array = array.reshape(shape)
        check_values(array)
        return array

    return check


def _numbers(value: Any, path: str, space: spaces.Space[Any]) -> Array:
    try:
        array = np.asarray(value)
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError):
        raise ObservationError(path, f"is {shown(value)}, not numbers", space) from None


def _finite(space: spaces.Box, path: str) -> Callable[[Array], None]:
    short = len(space.shape) == 1 and space.shape[0] <= _SUMMED_VALUES

    def check(array: Array) -> None:
        if short and sum(map(abs, array.tolist())) <= FLOAT32_MAX:
            return
        if not float(np.abs(array).max(initial=0)) <= FLOAT32_MAX:
            raise ObservationError(path, "is NaN or infinite", space)

    return check


def _whole_and_bounded(space: Any, path: str) -> Callable[[Array], None]:
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + (space.nvec - 1)
    else:
        low, high = np.array(0), np.array(1)
    dtype = space.dtype
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    dtype_suffices = bool((low == least).all() and (high == most).all())

    def check(array: Array) -> None:
        if dtype_suffices and array.dtype == dtype:
            return
        fits = (low <= array) & (array <= high)
        if array.dtype.kind == "f":
            fits &= array == np.floor(array)
        if not fits.all():
            place = np.argwhere(~fits)[0].tolist()
            problem = (
                f"holds {array[tuple(place)]} at {place}, "
                f"which does not fit the {dtype} values that its space allows"
            )
            raise ObservationError(path, problem, space)

    return check
