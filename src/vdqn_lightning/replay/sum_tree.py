"""Drawing in proportion to a weight, in time that hardly grows with the number of weights."""

import math

import numpy as np

from vdqn_lightning.core.spec import Array


class SumTree:
    """Three wide levels, so that a whole batch descends in a few array operations.

    A sum is always recomputed from its children, never adjusted, so rounding cannot build up.
    """

    def __init__(self, capacity: int) -> None:
        self._width = width = math.ceil(capacity ** (1 / 3)) + 1
        self._levels = [np.zeros((width**depth, width)) for depth in range(3)]  # root first
        self.weights = self._levels[-1].reshape(-1)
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
            for depth in (2, 1):
                self._levels[depth - 1].reshape(-1)[rows] = self._levels[depth][rows].sum(1)
                rows = rows // self._width
        return float(self._levels[0].sum())

    def find(self, fractions: Array) -> Array:
        """The slots at which the running sum passes these fractions of the total."""
        mass = fractions * self.total()
        each = np.arange(len(mass))
        nodes = np.zeros(len(mass), np.int64)
        for level in self._levels:
            children = level[nodes]
            running = children.cumsum(1)
            # Rounding must not carry the search past the last child that has weight.
            mass = np.minimum(mass, np.nextafter(running[:, -1], 0))
            child = (running > mass[:, None]).argmax(1)
            mass = np.maximum(mass - (running[each, child] - children[each, child]), 0)
            nodes = nodes * self._width + child
        return nodes
