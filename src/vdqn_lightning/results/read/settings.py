"""What a run's settings say of its method: which runs it pools with, and what it is judged by."""

import functools
import json
from collections.abc import Iterable, Mapping
from typing import Any

from vdqn_lightning.config import Config
from vdqn_lightning.config.key import code_name
from vdqn_lightning.config.schema import named_code
from vdqn_lightning.core.secrets import redacted

Settings = dict[str, Any]

# A method's role in a comparison. A control learns σ and does not act on it. So does a rival, but
# it explores in a way that no σ method beside it does.
WITH_SIGMA, NO_SIGMA, CONTROL, RIVAL = "sigma", "no_sigma", "control", "rival"
SOURCE = "source."  # With a module's name, this is the key of the hash of its source.

# Sections and keys that change neither what is learned nor how it is scored.
_IGNORED_KEYS = {
    *("seed", "run", "log", "checkpoint", "wandb", "env.id", "env.workers", "eval.env_count"),
    *("trainer.accelerator", "trainer.threads", "trainer.devices", "trainer.num_nodes"),
    *("trainer.cuda_graphs", "trainer.compile", "trainer.loggers"),
}
_EXPLORING_WITHOUT_SIGMA = (
    *(
        "explore.epsilon_start",
        "explore.epsilon_end",
        "explore.reward_bonus",
        "network.noisy",
        "network.heads",
    ),
    *("replay.bonus_weight", "loss.target", "env.wrappers", "env.train_wrappers"),
)


def learning_settings(config: Config, cut_from: int | None = None) -> Settings:
    """The settings that matter. A key that is null equals what it resolves to.

    For a run that is cut, `cut_from` is the length for which its schedules were then laid out.
    """
    flat = config.to_flat()
    flat["env.count"] = config.env.count or config.trainer.world_size
    flat["explore.epsilon_decay_steps"] = config.epsilon_decay_steps
    flat["env.atari.sticky_prob"] = config.env.sticky_prob
    for key in ("env.kwargs", "eval.env_kwargs"):
        flat |= {f"{key}.{name}": value for name, value in flat.pop(key).items()}
    for key, steps in config.schedule_lengths.items():
        if steps in (None, config.train.total_steps):
            flat[key] = cut_from  # None for a whole run, whose length is already a setting.
    ignored = _IGNORED_KEYS | ({"train.total_steps"} if cut_from else set())
    return {k: v for k, v in flat.items() if ignored.isdisjoint({k, k.partition(".")[0]})}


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


def other_exploration(settings: Settings) -> str:
    """The settings by which a run may explore even with c = 0."""
    keys = [key for key in changed_keys(settings) if key in _EXPLORING_WITHOUT_SIGMA]
    return spelled(settings, keys + ["explore.rule"] * bool(code_name(settings["explore.rule"])))


def changed_keys(settings: Settings) -> list[str]:
    return [key for key, value in settings.items() if _defaults().get(key) != value]


@functools.cache
def _defaults() -> Settings:
    return learning_settings(Config())


def spelled(settings: Settings, keys: Iterable[str]) -> str:
    """Those settings as `key=value`, without their secrets."""
    shown = redacted({key: settings.get(key, "unset") for key in keys})
    return ", ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in shown.items()
    )
