"""Which slots a batch takes, and with which importance weights."""

from typing import Any

import numpy as np

from vdqn_lightning.core.errors import RunError
from vdqn_lightning.core.ranks import Ranks
from vdqn_lightning.core.spec import Array
from vdqn_lightning.replay.sum_tree import SumTree

PRIORITY_FLOOR = 1e-6


class UniformSampler:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def add(self, slot: int) -> None:
        pass

    def sample(self, count: int, size: int, beta: float) -> tuple[Array, Array]:
        """Slots below `size`, and their importance weights."""
        return self._rng.integers(size, size=count), np.ones(count, np.float32)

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
        self._tree = SumTree(capacity)
        self._alpha = alpha
        self._ranks = ranks
        self._largest = 1.0

    def add(self, slot: int) -> None:
        self._tree.set_one(slot, self._largest)

    def sample(self, count: int, size: int, beta: float) -> tuple[Array, Array]:
        slots = self._tree.find((np.arange(count) + self._rng.random(count)) / count)
        # Each rank draws the same share of the batch, so N·P is the same locally and globally.
        weights = (size * self._tree.weights[slots] / self._tree.total()) ** -beta
        heaviest, self._largest = self._ranks.maximum(float(weights.max()), self._largest)
        return slots, (weights / heaviest).astype(np.float32)

    def update(self, slots: Array, td_errors: Array) -> None:
        priorities = (np.abs(td_errors, dtype=np.float64) + PRIORITY_FLOOR) ** self._alpha
        if not np.isfinite(priorities).all():
            raise RunError("Training diverged: a TD error is NaN or infinite.")
        self._tree.set_many(slots, priorities)
        self._largest = max(self._largest, float(priorities.max()))

    def state_dict(self, size: int) -> dict[str, Any]:
        priorities = self._tree.weights[:size]
        return {**super().state_dict(size), "priorities": priorities, "largest": self._largest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._tree.set_many(np.arange(len(state["priorities"])), state["priorities"])
        self._largest = state["largest"]
