"""The method overlays, which turn any task's preset into another method.

An overlay's file states only what it turns on. The other keys of `METHOD_KEYS` go back to their
defaults, but for those that the overlay keeps from the task. A new key of `explore` is one of them.
"""

from collections.abc import Callable, Mapping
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
_EXPONENTS = {"replay.alpha", "replay.beta_start", "replay.beta_end"}
_SHARED = _EXPONENTS | {  # A task's preset chooses these for σ and for the baselines alike.
    *("network.noisy", "network.heads", "network.mask_prob", "network.prior_scale"),
    *("explore.prefill", "explore.hash_bits", "explore.count_states"),
}
_EXPLORE = {name for name in keys(Config) if name.startswith("explore.")}
METHOD_KEYS = _EXPLORE | _SIGMA | _BONUS | _SHARED | {"eval.c", "run.label"}
_CONTROL = _SHARED | _SIGMA | _BONUS | _EPSILON
METHOD_OVERLAYS = {  # each with the keys that it keeps
    "vdqn": _CONTROL | _ACTING | {"eval.c"},
    "tddqn": _CONTROL | _ACTING | {"eval.c"},
    "vdqn_plus": _CONTROL | {"eval.c"},
    "ddqn": _SHARED,
    "sac": _SHARED,
    "control": _CONTROL,
    **dict.fromkeys(("standard_error", "novelty"), _SHARED | {"explore.candidates"}),
    **dict.fromkeys(("counts", "rnd", "bootstrapped", "noisy", "ez_greedy"), _SHARED),
}
_ON_THE_BASELINE = ("counts", "rnd")  # They suit both algorithms, and act as its baseline does.


def resets(overlay: str, task: Mapping[str, Any], read: Callable[[str], Any]) -> dict[str, Any]:
    """What goes between `overlay` and `task`, the keys set before it. `read` gives a preset's."""
    name = str(task.get("algorithm", Config.algorithm)).strip().lower()
    foreign = {other.baseline for key, other in ALGORITHMS.items() if key != name}
    if task and name in ALGORITHMS and overlay in foreign:
        raise InputError(
            f"The overlay {overlay} does not fit the config before it, whose algorithm is {name}. "
            f"For that one's baseline, use --config {ALGORITHMS[name].baseline}."
        )
    kept = METHOD_OVERLAYS[overlay]
    if is_null(Plain(task.get("loss.sigma", "variance"))):
        kept = kept & _SHARED  # Its c of 0, and its ε or single draw, would leave no use for σ.
    if "replay.bonus_weight" not in kept and str(task.get("replay.bonus_weight", 0)).strip("0."):
        kept = kept - _EXPONENTS  # They were chosen for priorities by the bonus.
    values = {key: keys(Config)[key].default for key in sorted(METHOD_KEYS - kept)}
    if overlay in _ON_THE_BASELINE and name in ALGORITHMS:
        values |= read(ALGORITHMS[name].baseline)
    if overlay in ("standard_error", "novelty", "counts"):  # States may never be exactly equal.
        chosen = task.get("explore.bonus", "exact")
        values["explore.bonus"] = "auto" if chosen == "exact" else chosen
    return values
