"""Loops that Numba compiles on first use."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The cache spares each run a second or two. A read-only, full or damaged one costs those."""
    versions = [njit(function)]
    with suppress(RuntimeError):
        versions.append(njit(cache=True)(function))

    def call(*arguments: Any) -> Any:
        try:
            return versions[-1](*arguments)
        except (OSError, EOFError, pickle.UnpicklingError):
            del versions[1:]
            return versions[0](*arguments)

    return call
