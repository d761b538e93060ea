"""The `.jsonl` files of a run, as curves."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdqn_lightning.core.errors import InputError

Floats = NDArray[np.float64]

MAX_BYTES = 128 << 20
MAX_MAGNITUDE = 1e30  # Sums of smaller numbers cannot overflow.


class Series(NamedTuple):
    """One logged quantity, in the order of the clock. Each field is `[points]`."""

    steps: Floats
    frames: Floats
    values: Floats

    def before(self, step: float) -> "Series":
        return Series(*(field[self.steps < step] for field in self))

    def means_up_to(self, ends: "Series") -> "Series":
        """At each step of `ends`, the mean of the values since the step before, if it has any."""
        count = len(ends.steps)
        bins = np.searchsorted(ends.steps, self.steps)
        sums, sizes = (np.bincount(bins, w, count)[:count] for w in (self.values, None))
        used = sizes > 0
        return Series(ends.steps[used], ends.frames[used], sums[used] / sizes[used])

    def rounded(self, digits: int) -> "Series":
        """With values of that many significant digits."""
        return self._replace(values=np.array([float(f"{x:.{digits}g}") for x in self.values]))


def read_log(
    path: Path, keys: Sequence[str], max_lines: int | None = None
) -> tuple[dict[str, Series], list[int]]:
    """A series for each key, and the numbers of the lines that could not be used.

    Where a step was logged twice, as after a resume, the later line counts. Of a file with more
    than `max_lines`, only evenly spaced lines are parsed; the last is always one of them.
    """
    lines = _lines(path)
    stride = math.ceil(len(lines) / max_lines) if max_lines and lines else 1
    points: dict[str, dict[float, tuple[float, float, float]]] = {key: {} for key in keys}
    damaged = []
    for index in range((len(lines) - 1) % stride, len(lines), stride):
        if not lines[index].strip():
            continue
        try:
            entry = json.loads(lines[index])
            step = _number(entry["agent_steps"])
            frames = _number(entry.get("frames", step))
            for key in keys:
                if key in entry:
                    points[key][step] = (step, frames, _number(entry[key]))
        except (ValueError, TypeError, KeyError, RecursionError):
            damaged.append(index + 1)
    series = {
        key: Series(*np.array(sorted(found.values()), dtype=float).reshape(-1, 3).T)
        for key, found in points.items()
    }
    return series, damaged


def _lines(path: Path) -> list[str]:
    try:
        if not path.is_file():
            return []
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is larger than the limit of {MAX_BYTES >> 20} MiB.")
        return path.read_text("utf-8-sig", errors="replace").rstrip().split("\n")
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}.") from error


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < MAX_MAGNITUDE:
        raise ValueError("not a finite number")
    return float(value)
