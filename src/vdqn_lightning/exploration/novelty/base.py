"""What every measure of novelty offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from vdqn_lightning.core.spec import Array
from vdqn_lightning.replay.buffer import NO_KEY


class Novelty(ABC):
    """`observations` are [n, ...]. Their `keys` [n] are found once, and kept in the replay."""

    def keys(self, observations: Array) -> Array:
        return np.full(len(observations), NO_KEY)

    @abstractmethod
    def observe(self, observations: Array, keys: Array, actions: Array) -> None:
        """The actors of all ranks take `actions` [n] there."""

    @abstractmethod
    def __call__(self, observations: Array, keys: Array) -> Array:
        """[n, actions] in float32, at least 0."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:  # noqa: B027 - some have none
        pass
