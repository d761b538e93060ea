"""The method overlays, which turn any task's preset into another method.

An overlay's file states only what it turns on. The other keys of `METHOD_KEYS` go back to their
defaults, but for those that the overlay keeps from the task.
"""

from collections.abc import Mapping
from typing import Any

from vdqn_lightning.config.algorithms import ALGORITHMS, EPSILON_KEYS
from vdqn_lightning.config.scalars import Plain, is_null
from vdqn_lightning.config.schema import Config
from vdqn_lightning.config.section import keys
from vdqn_lightning.core.errors import InputError

_SIGMA = {"loss.sigma", "loss.sigma_discount", "explore.candidates"}
_BONUS = {"explore.count_bonus", "explore.bonus", "replay.bonus_weight"}
_ACTING = {f"explore.{key}" for key in ("c", "c_end", "c_decay_steps", "target_rate", "rule")}
_EPSILON = set(EPSILON_KEYS)
_NOISE = {"network.noisy", "network.heads", "network.mask_prob", "network.prior_scale"}
METHOD_KEYS = _SIGMA | _BONUS | _ACTING | _EPSILON | _NOISE | {"eval.c", "run.label"}
METHOD_OVERLAYS = {  # each with the keys that it keeps
    "vdqn": METHOD_KEYS - {"run.label"},
    "tddqn": METHOD_KEYS - {"run.label"},
    "vdqn_plus": METHOD_KEYS - _ACTING,
    "ddqn": _NOISE,
    "sac": _NOISE,
    "control": _SIGMA | _BONUS | _EPSILON | _NOISE,
}


def resets(overlay: str, task: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults that go between `overlay` and `task`, the keys set before it."""
    name = str(task.get("algorithm", Config.algorithm)).strip().lower()
    foreign = {other.baseline for key, other in ALGORITHMS.items() if key != name}
    if task and name in ALGORITHMS and overlay in foreign:
        raise InputError(
            f"The overlay {overlay} does not fit the config before it, whose algorithm is {name}. "
            f"For that one's baseline, use --config {ALGORITHMS[name].baseline}."
        )
    kept = METHOD_OVERLAYS[overlay]
    if is_null(Plain(task.get("loss.sigma", "variance"))):
        kept = kept & _NOISE  # Its c of 0, and its ε or single draw, would leave no use for σ.
    return {key: keys(Config)[key].default for key in sorted(METHOD_KEYS - kept)}
