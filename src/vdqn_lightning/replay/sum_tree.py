"""Drawing in proportion to a weight, in time that grows far more slowly than their number."""

import math

import numpy as np

from vdqn_lightning.core.spec import Array


class SumTree:
    """Rows of weights under one running sum, so that a batch is found in a few array operations.

    A sum is always recomputed from its parts, never adjusted, so rounding cannot build up.
    """

    def __init__(self, capacity: int) -> None:
        self._width = width = math.ceil(capacity ** (1 / 3))
        self._rows = np.zeros((math.ceil(capacity / width), width))
        self.weights = self._rows.reshape(-1)
        self._row_sums = np.zeros(len(self._rows))
        self._before = np.zeros(len(self._rows) + 1)  # the sum of all rows before each
        self._stale_rows: set[int] = set()

    def set_one(self, slot: int, weight: float) -> None:
        self.weights[slot] = weight
        self._stale_rows.add(slot // self._width)

    def set_many(self, slots: Array, weights: Array) -> None:
        self.weights[slots] = weights
        self._stale_rows.update((slots // self._width).tolist())

    def total(self) -> float:
        if self._stale_rows:
            rows = np.fromiter(self._stale_rows, np.int64)
            self._stale_rows.clear()
            self._row_sums[rows] = self._rows.take(rows, 0).sum(1)
            self._row_sums.cumsum(out=self._before[1:])
        return float(self._before[-1])

    def find(self, fractions: Array) -> Array:
        """The slots at which the running sum passes these fractions of the total."""
        # At each level, rounding must not carry the search past the last part that has weight.
        total = self.total()
        mass = np.minimum(fractions * total, math.nextafter(total, 0))
        rows = self._before.searchsorted(mass, "right") - 1
        running = self._rows.take(rows, 0).cumsum(1)
        mass = np.minimum(mass - self._before[rows], np.nextafter(running[:, -1], 0))
        return np.asarray(rows * self._width + (running > mass[:, None]).argmax(1))
