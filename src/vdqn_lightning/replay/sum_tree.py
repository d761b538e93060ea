"""Drawing in proportion to a weight, in time that grows with the logarithm of their number.

A tree is an array whose second half holds the weights. Node i is the sum of nodes 2i and 2i + 1,
so node 1 is the total. A sum is always recomputed, never adjusted, so rounding cannot build up.
"""

import numpy as np
from numba.extending import register_jitable

from vdqn_lightning.core.spec import Array
from vdqn_lightning.replay.compiled import compiled


def empty(capacity: int) -> Array:
    return np.zeros(2 << (capacity - 1).bit_length())


@register_jitable
def _put_one(tree: Array, slot: int, weight: float) -> None:
    node = len(tree) // 2 + slot
    tree[node] = weight
    while node > 1:
        node //= 2
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@compiled
def put(tree: Array, slots: Array, weights: Array) -> None:
    for index, slot in enumerate(slots):
        _put_one(tree, slot, weights[index])


@compiled
def fill(tree: Array, start: int, stop: int, capacity: int, weight: float) -> None:
    """The slots wrap around at `capacity`."""
    for number in range(start, stop):
        _put_one(tree, number % capacity, weight)


@compiled
def find(tree: Array, offsets: Array, slots: Array, weights: Array) -> None:
    """Cut the total into as many equal slices as `offsets` [batches, size] has columns. Fill in
    the slots at which the running sum passes these fractions of each slice, and their weights.
    """
    for row, column in np.ndindex(offsets.shape):
        mass, node = (column + offsets[row, column]) / offsets.shape[1] * tree[1], 1
        while node < len(tree) // 2:
            node *= 2
            # Rounding must not carry the search past the last part that has weight.
            if mass >= tree[node] and tree[node + 1] > 0:
                mass -= tree[node]
                node += 1
        slots[row, column], weights[row, column] = node - len(tree) // 2, tree[node]
