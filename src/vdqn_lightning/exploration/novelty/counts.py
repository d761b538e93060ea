"""Novelty from counts of equal observations."""

import hashlib
from typing import Any

import numpy as np

from vdqn_lightning.core.spec import Array


class Counts:
    """1 / √(1 + N(s, a)). Once `max_states` are known, a new state shares an old one's row."""

    def __init__(self, actions: int, max_states: int) -> None:
        self._max_states = max_states
        self._rows: dict[int, int] = {}
        self._counts = np.zeros((max_states + 1, actions), np.uint32)  # the last row stays 0

    def _codes(self, observations: Array) -> Array:
        return observations

    def _keys(self, observations: Array) -> list[int]:
        digests = (hashlib.sha1(code.tobytes()).digest() for code in self._codes(observations))
        return [int.from_bytes(digest[:7]) for digest in digests]

    def _row(self, key: int) -> int:
        full = len(self._rows) == self._max_states
        return self._rows.get(key, key % self._max_states if full else -1)

    def observe(self, observations: Array, actions: Array) -> None:
        for key, action in zip(self._keys(observations), actions, strict=True):
            if len(self._rows) < self._max_states:
                self._rows.setdefault(key, len(self._rows))
            self._counts[self._row(key), action] += 1

    def __call__(self, observations: Array) -> Array:
        counts = self._counts[[self._row(key) for key in self._keys(observations)]]
        return np.asarray((1.0 + counts) ** -0.5, np.float32)

    def state_dict(self) -> dict[str, Any]:
        return {
            "keys": np.fromiter(self._rows, np.int64),
            "counts": self._counts[: len(self._rows)],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rows = {key: row for row, key in enumerate(state["keys"].tolist())}
        self._counts[: len(self._rows)] = state["counts"]
