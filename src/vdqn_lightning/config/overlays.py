"""The overlays that turn any task's preset into another method."""

from collections.abc import Iterable, Mapping
from typing import Any

from vdqn_lightning.config.algorithms import ALGORITHMS, EPSILON_KEYS
from vdqn_lightning.config.scalars import Plain, is_null
from vdqn_lightning.config.schema import Config
from vdqn_lightning.config.section import keys
from vdqn_lightning.core.errors import InputError

METHOD_OVERLAYS = ("tddqn", "vdqn_plus", "ddqn", "sac", "control")


def require_own_baseline(overlay: str, layers: Iterable[Mapping[str, Any]]) -> None:
    """Refuse one algorithm's baseline over `layers` whose settings were chosen for another."""
    if not (named := [layer.get("algorithm") for layer in layers]):
        return
    name = str(next(filter(None, reversed(named)), Config.algorithm)).strip().lower()
    others = {other.baseline for key, other in ALGORITHMS.items() if key != name}
    if name in ALGORITHMS and overlay in others:
        raise InputError(
            f"The overlay {overlay} does not fit the config before it, whose algorithm is {name}. "
            f"For that one's baseline, use --config {ALGORITHMS[name].baseline}."
        )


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
