"""The suite that says whether σ helps on a task: two σ methods, the baseline and the control."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from vdqn_lightning.config import Config, load_config
from vdqn_lightning.config.algorithms import ALGORITHMS, CONTROL_LABEL, EPSILON_KEYS
from vdqn_lightning.config.loading import Source, flatten, presets_folder
from vdqn_lightning.config.section import keys, setting
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.suite.config import LaunchConfig
from vdqn_lightning.suite.plan import Suite, listed, load_suite

_NOT_FLAGS = {
    "seed": "list the seeds with --seeds",
    "run.root": "--out says where the runs go",
    "run.name": "--out says where the runs go",
    "run.label": "the methods have their own labels",
    "run.if_exists": "a comparison always resumes",
}


class CompareFlags(Config, LaunchConfig):
    """Every key that a flag of `vdqn compare` may set."""

    games: tuple[str, ...] = setting((), "Environments; none is the config's env.id.")
    seeds: tuple[NonNegativeInt, ...] = setting(tuple(range(10)), "The seeds, as a list.")


def load_task(sources: Iterable[Source], overrides: Mapping[str, Any]) -> Config:
    """The V-DQN or V-SAC from which the other methods are made."""
    flags = _flags(overrides, Config)
    for key in flags.keys() & _NOT_FLAGS.keys():
        raise InputError(f"--{key} cannot be set here: {_NOT_FLAGS[key]}.")
    if "games" in overrides and (clash := flags.keys() & {"env.id", "run.game"}):
        raise InputError(f"Give --games or --{min(clash)}, not both.")
    task = load_config(sources, overrides=flags)
    if task.loss.sigma == "none" or task.explore.c == 0:
        cause = "loss.sigma is none" if task.loss.sigma == "none" else "explore.c is 0"
        raise InputError(
            f"The task's config must explore by σ, but its {cause}. Start from a V-DQN config "
            "such as vdqn_atari or a V-SAC one such as pendulum, or add --loss.sigma variance "
            "--explore.c 0.1 --explore.epsilon_start 0 --explore.epsilon_end 0. The baselines are "
            "made from it."
        )
    if task.explore.candidates == 1:
        raise InputError("explore.candidates is 1, which leaves σ no choice to make.")
    if ":" in task.loss.sigma:
        raise InputError(
            f"loss.sigma is {task.loss.sigma}, which neither V-DQN nor TD-DQN would use. "
            "To compare a σ loss of your own, write a file for `vdqn suite`."
        )
    if not 0 < task.eval.every_steps <= task.train.total_steps:
        raise InputError(
            "The runs would never be evaluated, so there would be nothing to compare. Set "
            f"eval.every_steps between 1 and train.total_steps ({task.train.total_steps:,})."
        )
    return task


def comparison(task: Config, overrides: Mapping[str, Any], root: Path) -> Suite:
    """The flags are part of `task`, below each overlay. Only those for ε reach DDQN as well."""
    settings = {
        key: value
        for key, value in task.to_flat().items()
        if key != "seed" and not key.startswith("run.")
    }
    settings["loss.sigma"] = "variance"
    if "games" in overrides:
        games = [settings | {"env.id": game} for game in listed(overrides["games"], "games")]
    else:
        games = [settings | ({"name": task.run.game} if task.run.game else {})]
    labels, baseline, _ = ALGORITHMS[task.algorithm]
    overlays = {labels["variance"]: None, labels["td"]: "tddqn", labels["none"]: baseline}
    methods = {
        label: overlay and str(presets_folder() / f"{overlay}.yaml")
        for label, overlay in (overlays | {CONTROL_LABEL: "control"}).items()
    }
    return load_suite(
        [],
        {"seeds": keys(CompareFlags)["seeds"].default}
        | _flags(overrides, LaunchConfig)
        | {key: overrides[key] for key in EPSILON_KEYS if key in overrides}
        | {"games": games, "methods": methods, "run.root": str(root)},
    )


def _flags(overrides: Mapping[str, Any], section: type) -> dict[str, Any]:
    given = flatten(CompareFlags, overrides)
    return {key: value for key, value in given.items() if key in keys(section)}
