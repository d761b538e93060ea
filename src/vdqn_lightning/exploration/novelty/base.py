"""What every measure of novelty offers."""

from typing import Any, Protocol

from vdqn_lightning.core.spec import Array


class Novelty(Protocol):
    """What `explore.bonus` names. It is built from the observation's shape and the action count."""

    def observe(self, observations: Array, actions: Array) -> None:
        """The actors of all ranks take `actions` [n] in `observations` [n, ...]."""

    def __call__(self, observations: Array) -> Array:
        """[n, actions], at least 0."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...
