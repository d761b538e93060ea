"""Which slots a batch takes, and with which importance weights."""

import math
from typing import Any

import numpy as np

from vdqn_lightning.core.errors import RunError
from vdqn_lightning.core.spec import Array
from vdqn_lightning.replay import sum_tree
from vdqn_lightning.system.ranks import Ranks

PRIORITY_FLOOR = 1e-6


class UniformSampler:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def add(self, start: int, stop: int) -> None:
        """The ring has taken the transitions with these numbers."""

    def sample(self, shape: tuple[int, int], size: int, beta: float) -> tuple[Array, Array]:
        """Slots below `size` and their importance weights, both [batches, batch size]."""
        return self._rng.integers(size, size=shape), np.ones(shape, np.float32)

    def update(self, slots: Array, td_errors: Array) -> None:
        pass

    def state_dict(self, size: int) -> dict[str, Any]:
        return {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]


class PrioritizedSampler(UniformSampler):
    """Proportional prioritization (Schaul et al., 2016), one draw from each equal slice."""

    def __init__(self, rng: np.random.Generator, capacity: int, alpha: float, ranks: Ranks) -> None:
        super().__init__(rng)
        self._tree, self._capacity = sum_tree.empty(capacity), capacity
        self._alpha = alpha
        self._ranks = ranks
        self._largest = 1.0

    def add(self, start: int, stop: int) -> None:
        sum_tree.fill(self._tree, start, stop, self._capacity, self._largest)

    def sample(self, shape: tuple[int, int], size: int, beta: float) -> tuple[Array, Array]:
        slots, priorities = np.empty(shape, np.int64), np.empty(shape)
        sum_tree.find(self._tree, self._rng.random(shape), slots, priorities)
        # Each rank draws the same share of the batch, so N·P is the same locally and globally.
        weights = (priorities * (size / self._tree[1])) ** -beta
        heaviest = weights.max(-1, keepdims=True)
        if self._ranks.size > 1:
            # One exchange agrees on the priority for new transitions and on each batch's divisor.
            agreed = self._ranks.maximum(self._largest, *heaviest.flat)
            self._largest = agreed[0]
            heaviest[:, 0] = agreed[1:]
        return slots, (weights / heaviest).astype(np.float32)

    def update(self, slots: Array, td_errors: Array) -> None:
        priorities = (np.abs(td_errors, dtype=np.float64) + PRIORITY_FLOOR) ** self._alpha
        if not math.isfinite(largest := float(priorities.max())):
            raise RunError("Training diverged: a TD error is NaN or infinite.")
        sum_tree.put(self._tree, slots, priorities)
        self._largest = max(self._largest, largest)

    def state_dict(self, size: int) -> dict[str, Any]:
        priorities = self._tree[len(self._tree) // 2 :][:size]
        return {**super().state_dict(size), "priorities": priorities, "largest": self._largest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        sum_tree.put(self._tree, np.arange(len(state["priorities"])), state["priorities"])
        self._largest = state["largest"]
