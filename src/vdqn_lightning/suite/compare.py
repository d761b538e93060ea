"""The suite that compares methods on one task, or on several games that share its settings."""

import itertools
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from vdqn_lightning.config import Config, load_config, loading, with_overrides, yaml_io
from vdqn_lightning.config.algorithms import ALGORITHMS, EPSILON_KEYS
from vdqn_lightning.config.overlays import METHOD_KEYS, METHOD_OVERLAYS
from vdqn_lightning.config.section import setting
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.suite import entries
from vdqn_lightning.suite.config import LaunchConfig
from vdqn_lightning.suite.entries import Entries, Entry, Grid, Settings
from vdqn_lightning.suite.plan import Suite, only, plan_suite

_SEEDS = tuple(range(10))
_GAME_KEYS = {"env.id", "run.game"}


class CompareFlags(Config, LaunchConfig):
    """Every key that a file or a flag of `vdqn compare` may set."""

    games: tuple[Any, ...] = setting((), "Environments, as in a suite; none is env.id.")
    seeds: tuple[NonNegativeInt, ...] = setting(_SEEDS, "The seeds, as a list.")


@dataclass(frozen=True)
class Comparison:
    task: Config
    launch: LaunchConfig
    games: Entries
    methods: Entries  # Each holds what it changes in the task.
    grids: dict[str, Grid]  # by label: the `tune` of each method that has one

    def suite(self, root: Path) -> Suite:
        common = [("", _without_place(self.task))]
        return plan_suite(self.launch, self.games, self.methods, common, {"run.root": str(root)})


def load_comparison(
    sources: Iterable[loading.Source], overrides: Settings, methods: str | None = None
) -> Comparison:
    """The flags are part of the task, below each method. `methods` is the text of --methods."""
    every = loading.read_layers(CompareFlags, sources, overrides)
    entries.refuse_reserved(every[-1][1].keys() - _GAME_KEYS)
    layers = [(origin, only(Config, layer)) for origin, layer in every]
    task = loading.build(Config, layers)
    games = _games(task, every)
    found = _methods(task, methods, _baseline_epsilon(task, layers))
    if len(found) < 2 or len({config.label for config, _ in found}) < len(found):
        labels = ", ".join(config.label for config, _ in found) or "none"
        raise InputError(f"--methods needs two or more, with different labels, but has {labels}.")
    shared = _without_place(task)
    changes = {
        config.label: {k: v for k, v in _without_place(config).items() if v != shared[k]}
        for config, _ in found
    }
    for game, own in itertools.product(games, changes.values()):
        config = with_overrides(task, game.settings | own)
        if not 0 < config.eval.every_steps <= config.train.total_steps:
            raise InputError(
                "The runs would never be evaluated, so there would be nothing to compare. Set "
                f"eval.every_steps between 1 and train.total_steps ({config.train.total_steps:,})."
            )
    launch = [("", {"seeds": _SEEDS}), *((o, only(LaunchConfig, layer)) for o, layer in every)]
    return Comparison(
        task,
        loading.build(LaunchConfig, launch),
        games,
        [Entry(label, [], own) for label, own in changes.items()],
        {config.label: grid for config, grid in found if grid},
    )


def _games(task: Config, layers: list[loading.Layer]) -> Entries:
    """A game's keys lie over the files' and under the flags', which are the last layer."""
    games: Entries | None = None
    for origin, layer in layers:
        if "games" in layer:
            with entries.about(origin):
                games = entries.read_games(layer["games"], Path(), games or [])
    if games is None:
        own = {"env.id": task.env.id} | ({"name": task.run.game} if task.run.game else {})
        return entries.read_games([own], Path(), [])
    flags = entries.by_entry(only(Config, layers[-1][1]))
    if clash := flags.keys() & _GAME_KEYS:
        raise InputError(f"Give games or --{min(clash)}, not both.")
    for game in games:
        for key in ["presets"] if game.presets else sorted(game.settings.keys() & METHOD_KEYS):
            raise InputError(f"{game.name} cannot set {key}: a method is the same on all games.")
    kept = [
        {k: v for k, v in entries.by_entry(g.settings).items() if k not in flags} for g in games
    ]
    return [Entry(g.name, [], loading.flatten(Config, k)) for g, k in zip(games, kept, strict=True)]


def _methods(task: Config, text: str | None, epsilon: Settings) -> list[tuple[Config, Grid]]:
    overlays = {name: loading.presets_folder() / f"{name}.yaml" for name in METHOD_OVERLAYS}
    if text is None:
        _require_sigma(task)
        plain = with_overrides(task, {"loss.sigma": "variance"})
        four = "vdqn", "tddqn", ALGORITHMS[task.algorithm].baseline, "control"
        mine = with_overrides(task, {"run.label": None})
        found = [_method(plain, overlays[name], epsilon) for name in four]
        return found if task.loss.sigma in ("variance", "td") else [(mine, {}), *found]
    names = [name.strip() for name in text.split(",") if name.strip()]
    paths = {name: loading.find_config(name) for name in names if name.lower() != "all"}
    found = []
    for name in names:
        if name in paths:
            with entries.about(f"method {name}: "):
                found.append(_method(task, paths[name], epsilon))
            continue
        for path in (path for path in overlays.values() if path not in paths.values()):
            with suppress(InputError):  # It does not suit the task's algorithm.
                found.append(_method(task, path, epsilon))
    return found


def _method(task: Config, path: Path, epsilon: Settings) -> tuple[Config, Grid]:
    """A file lies over its `presets`, and has their `tune` unless it has one of its own."""
    presets, own = [path], Settings()
    if not loading.is_method_overlay(path):
        tree = yaml_io.read_mapping(path, may_be_empty=False)
        tree.pop("tune", None)
        presets, own = entries.presets_and_keys(tree, path.parent)
        entries.refuse_reserved(own.keys() - {"run.label"})
        own = {"run.label": path.stem} | own
    if ALGORITHMS[task.algorithm].baseline in (preset.stem for preset in presets):
        own = epsilon | own
    layers = loading.read_layers(Config, presets, own, below=[("", task.to_flat())])
    tunes = [t["tune"] for t in map(yaml_io.read_mapping, [*presets, path]) if "tune" in t]
    return loading.build(Config, layers), entries.read_grid(tunes[-1] if tunes else None, "tune")


def _baseline_epsilon(task: Config, layers: list[loading.Layer]) -> Settings:
    """That of a config without σ, and over it the flags', unless they only turn ε off."""
    *files, flags = ({key: own[key] for key in EPSILON_KEYS if key in own} for _, own in layers)
    is_on = task.explore.epsilon_start or task.explore.epsilon_end
    turned_off = "explore.epsilon_start" in flags and not is_on
    kept = {key: value for layer in files for key, value in layer.items()}
    if turned_off:
        flags = {key: value for key, value in flags.items() if key.endswith("decay_steps")}
    is_kept = turned_off or task.loss.sigma == "none"
    return (kept if is_kept and load_config(overrides=kept).explore.epsilon_start else {}) | flags


def _without_place(config: Config) -> Settings:
    return {k: v for k, v in config.to_flat().items() if k != "env.id" and not k.startswith("run.")}


def _require_sigma(task: Config) -> None:
    if task.loss.sigma == "none" or task.explore.c == 0:
        cause = "loss.sigma is none" if task.loss.sigma == "none" else "explore.c is 0"
        raise InputError(
            f"The task's config must explore by σ, but its {cause}. Start from a V-DQN config "
            "such as vdqn_atari or a V-SAC one such as pendulum, or add --loss.sigma variance "
            "--explore.c 0.1 --explore.epsilon_start 0 --explore.epsilon_end 0. The baselines are "
            "made from it. For other methods, use --methods."
        )
    if task.explore.candidates == 1:
        raise InputError("explore.candidates is 1, which leaves σ no choice to make.")
