"""Novelty from a class that the config names."""

from typing import Any

import numpy as np
import torch

from vdqn_lightning.config.key import ClassSpec, code_name
from vdqn_lightning.core.errors import RunError
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.exploration.novelty.base import Novelty
from vdqn_lightning.system.plugins import import_callable


class UserNovelty(Novelty):
    """Checks each of its answers."""

    def __init__(self, reference: str | ClassSpec, spec: EnvSpec) -> None:
        self._name, self._actions = f"explore.bonus {code_name(reference)}", spec.actions
        build = import_callable("explore.bonus", reference)
        self._body = build(spec.observation_shape, spec.actions)

    def observe(self, observations: Array, keys: Array, actions: Array) -> None:
        self._body.observe(observations, actions)

    def __call__(self, observations: Array, keys: Array) -> Array:
        with torch.no_grad():
            bonus = np.ascontiguousarray(self._body(observations), np.float32)
        if bonus.shape != (shape := (len(observations), self._actions)):
            raise RunError(
                f"{self._name} must return [observations, actions], here {list(shape)}, "
                f"not {list(bonus.shape)}."
            )
        if not (np.isfinite(bonus) & (bonus >= 0)).all():
            raise RunError(f"{self._name} returned a value that is negative or not finite.")
        return bonus

    def state_dict(self) -> dict[str, Any]:
        return dict(self._body.state_dict())

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._body.load_state_dict(state)
