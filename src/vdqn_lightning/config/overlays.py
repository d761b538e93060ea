"""The overlays that turn any task's preset into another method."""

from collections.abc import Iterable, Mapping
from typing import Any

from vdqn_lightning.config.algorithms import EPSILON_KEYS
from vdqn_lightning.config.scalars import Plain, is_null
from vdqn_lightning.config.schema import Config
from vdqn_lightning.config.section import keys

METHOD_OVERLAYS = ("tddqn", "ddqn", "sac", "control")


def without_baseline(layers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The keys that a method overlay resets first, if `layers` end in a method without σ.

    Such a preset sets c to 0 and explores by ε or by one draw, which leaves no use for σ.
    Any other preset keeps its own c and ε, since they were chosen for its task.
    """
    sigmas = [layer["loss.sigma"] for layer in layers if "loss.sigma" in layer]
    if not (sigmas and is_null(Plain(sigmas[-1]))):
        return {}
    reset = ("loss.sigma", "explore.c", "explore.candidates", *EPSILON_KEYS)
    return {name: keys(Config)[name].default for name in reset}
