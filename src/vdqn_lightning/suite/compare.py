"""The suite that compares methods on one task, or on several games that share its settings."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from vdqn_lightning.config import Config, load_config, parts
from vdqn_lightning.config.dotted import Settings, by_entry, flatten, key_name
from vdqn_lightning.config.layer import Layer, merged
from vdqn_lightning.config.loading import build, read_file, tune_of
from vdqn_lightning.config.presets import Source
from vdqn_lightning.config.section import setting
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.suite import entries, rivals
from vdqn_lightning.suite.config import LaunchConfig
from vdqn_lightning.suite.entries import Entries, Entry, Grid, about
from vdqn_lightning.suite.plan import Suite, layers_for, plan_suite

_SEEDS = tuple(range(10))
_GAME_KEYS = {"env.id", "run.game"}


class CompareFlags(Config, LaunchConfig):
    """Every key that a file or a flag of `vdqn compare` may set."""

    games: tuple[Any, ...] = setting((), "Environments, as in a suite; none is env.id.")
    seeds: tuple[NonNegativeInt, ...] = setting(_SEEDS, "The seeds, as a list.")


@dataclass(frozen=True)
class Comparison:
    task: list[Layer]
    flags: Settings
    launch: LaunchConfig
    games: Entries
    methods: Entries  # A method's `settings` are the flags that reach it.
    tunes: dict[str, Grid]  # by label
    has_default_methods: bool

    @property
    def grids(self) -> dict[str, Grid]:
        """By label, what there is to tune: each method's `tune`, but for the keys of flags."""
        grids = {}
        for method in self.methods:
            given = by_entry(Config, method.settings)
            grids[method.name] = {
                k: v for k, v in self.tunes[method.name].items() if k not in given
            }
        return {label: grid for label, grid in grids.items() if grid}

    def task_config(self) -> Config:
        return build(Config, [*self.task, Layer(self.flags)])

    def suite(self, root: Path) -> Suite:
        suite = plan_suite(
            self.launch, self.games, self.methods, self.task, {"run.root": str(root)}
        )
        for config in (run.config for run in suite.runs):
            total = config.train.total_steps
            if not 0 < config.eval.every_steps <= total:
                raise InputError(
                    "The runs would never be evaluated, so there would be nothing to compare. Set "
                    f"eval.every_steps between 1 and train.total_steps ({total:,})."
                )
        return suite


def load_comparison(
    sources: Iterable[Source | Config],
    overrides: Settings,
    methods: str | Iterable[Source] | None = None,
) -> Comparison:
    """`methods` is a list of names, or the text of --methods."""
    every = [layer for source in sources for layer in _read(source)]
    every.append(Layer(flatten(CompareFlags, overrides)))
    entries.refuse_reserved(every[-1].values.keys() - _GAME_KEYS)
    games = _games(every)
    layers = layers_for(Config, every)
    task, flags = layers[:-1], layers[-1].values
    if methods is None:
        candidates = rivals.default_methods(build(Config, layers))
        to_share = {name: value for name, value in flags.items() if key_name(name) != "loss.sigma"}
    else:
        candidates, to_share = rivals.named_methods(methods, parts.algorithm_of(layers)), flags
    found, tunes = [], {}
    for method in rivals.with_flags(candidates, to_share, task):
        with about(f"method {method.name}: "):
            label = build(Config, [*task, *method.method, Layer(method.settings)]).label
            tunes[label] = entries.read_grid(tune_of(method.method), "tune")
        found.append(Entry(label, [], method.settings, method.method))
    if len(found) < 2 or len(tunes) < len(found):
        labels = ", ".join(method.name for method in found) or "none"
        raise InputError(f"--methods needs two or more, with different labels, but has {labels}.")
    launch = build(LaunchConfig, [Layer({"seeds": _SEEDS}), *layers_for(LaunchConfig, every)])
    return Comparison(task, flags, launch, games, found, tunes, methods is None)


def _read(source: Source | Config) -> list[Layer]:
    if isinstance(source, Config):
        return [Layer(source.to_flat())]
    return read_file(CompareFlags, source)


def _games(layers: list[Layer]) -> Entries:
    """Those of `games`, or else the task's own environment. The last layer holds the flags."""
    games: Entries | None = None
    for layer in layers:
        if "games" in layer.values:
            with about(layer.origin):
                games = entries.read_games(layer.values["games"], Path(), games or [])
    if games is None:
        named = {k: v for k, v in merged(CompareFlags, layers).items() if k in _GAME_KEYS}
        task = load_config(overrides=named)
        own = {"env.id": task.env.id} | ({"name": task.run.game} if task.run.game else {})
        return entries.read_games([own], Path(), [])
    if clash := layers[-1].values.keys() & _GAME_KEYS:
        raise InputError(f"Give games or --{min(clash)}, not both.")
    for game in games:
        of_method = sorted(name for name in game.settings if key_name(name) in parts.METHOD_KEYS)
        for key in ["presets"] if game.presets else of_method:
            raise InputError(f"{game.name} cannot set {key}: a method is the same on all games.")
    return games
