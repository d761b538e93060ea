"""What a run's settings say of its method: which runs it pools with, and what it is judged by."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from vdqn_lightning.config import Config
from vdqn_lightning.config.dotted import Settings, spelled
from vdqn_lightning.config.schema import named_code
from vdqn_lightning.config.section import keys
from vdqn_lightning.core.secrets import redacted

# A method's role in a comparison. A control learns σ and does not act on it. So does a rival, but
# it explores in a way that no σ method beside it does.
WITH_SIGMA, NO_SIGMA, CONTROL, RIVAL = "sigma", "no_sigma", "control", "rival"
SOURCE = "source."  # With a module's name, this is the key of the hash of its source.

_PARTS_OF_SIGMA = ("identity", "sigma", "acting")  # Any other part of a method explores without σ.


def learning_settings(config: Config, cut_from: int | None = None) -> Settings:
    """The settings that matter. A key that is null equals what it resolves to.

    For a run that is cut, `cut_from` is the length for which its schedules were then laid out.
    """
    flat = {k: value for k, value in config.to_flat().items() if keys(Config)[k].affects_results}
    del flat["seed"], flat["env.id"]  # They tell runs and games apart, and not methods.
    flat["env.count"] = config.env.count or config.trainer.world_size
    flat["explore.epsilon_decay_steps"] = config.epsilon_decay_steps
    flat["env.atari.sticky_prob"] = config.env.sticky_prob
    for key in ("env.kwargs", "eval.env_kwargs"):
        flat |= {f"{key}.{name}": value for name, value in flat.pop(key).items()}
    for key, steps in config.schedule_lengths.items():
        if steps in (None, config.train.total_steps):
            flat[key] = cut_from  # None for a whole run, whose length is already a setting.
    if cut_from:
        del flat["train.total_steps"]
    return flat


def sources(
    config: Config, hashes: Mapping[str, Any], method_modules: list[str]
) -> tuple[Settings, Settings]:
    """The versions of the environment's modules, and those of the method's own."""
    named = [(k, n.partition(":")[0]) for k, names in named_code(config).items() for n in names]
    shared = {module for key, module in named if key in ("env.id", "env.wrappers")}
    own = tuple(f"{module}." for _, module in named if module not in shared)
    found: tuple[Settings, Settings] = {}, {}
    for module, digests in hashes.items():  # A run that went on after an edit has several.
        is_own = module in method_modules or (module not in shared and f"{module}.".startswith(own))
        found[is_own][SOURCE + module] = "+".join(d[:8] for d in str(digests).split("+"))
    return found


def role(config: Config) -> str:
    if config.loss.sigma == "none":
        return NO_SIGMA
    explore = config.explore
    return WITH_SIGMA if explore.c or explore.c_end or explore.target_rate else CONTROL


def other_exploration(config: Config, settings: Settings) -> str:
    """The settings by which a run may explore even with c = 0. The user's own code may."""
    code, parts = named_code(config), {name: key.part for name, key in keys(Config).items()}

    def explores(name: str) -> bool:
        if name in code:
            return parts[name] != "identity"
        return parts.get(name) not in (None, *_PARTS_OF_SIGMA)

    return spelled_publicly(settings, filter(explores, changed_keys(settings)))


def changed_keys(settings: Settings) -> list[str]:
    return [key for key, value in settings.items() if _defaults().get(key) != value]


@functools.cache
def _defaults() -> Settings:
    return learning_settings(Config())


def spelled_publicly(settings: Settings, names: Iterable[str]) -> str:
    """Those settings as `key=value`, without their secrets."""
    return spelled(redacted({key: settings.get(key, "unset") for key in names}))
