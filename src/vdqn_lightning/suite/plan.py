"""From a suite's files and flags to every run's checked config."""

import hashlib
import itertools
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vdqn_lightning.config import Config, load_config, loading, with_overrides
from vdqn_lightning.config.loading import Layer
from vdqn_lightning.config.scalars import shown
from vdqn_lightning.config.section import SettingError, keys
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.secrets import redacted
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.runs.stored import stored_config
from vdqn_lightning.suite import entries
from vdqn_lightning.suite.config import LaunchConfig, SuiteFile
from vdqn_lightning.suite.entries import Entries, Entry, Grid, Settings, about, by_entry
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.files import absolute

MAX_RUNS = 10_000
_MAX_SLUG_BYTES = 80


@dataclass(frozen=True)
class Suite:
    config: LaunchConfig
    root: Path
    runs: list[SuiteRun]


def load_suite(sources: Iterable[loading.Source], overrides: Settings | None = None) -> Suite:
    """A file's `games`, `methods` or `grid` replaces those before it, and so does a flag's."""
    paths = list(map(_find_file, sources))
    layers = [loading.read_layers(SuiteFile, [path], None)[0] for path in paths]
    layers.append(("", loading.flatten(SuiteFile, overrides or {})))
    games: Entries = []
    methods: Entries = []
    grid: Grid = {}
    for path, (origin, layer) in zip([*paths, None], layers, strict=True):
        with about(origin):
            folder = path.parent if path else Path()
            if "games" in layer:
                games = entries.read_games(layer["games"], folder, [] if path else games)
            if "methods" in layer:
                methods = entries.read_methods(layer["methods"], folder, [] if path else methods)
            if "grid" in layer:
                grid = entries.read_grid(layer["grid"])
            entries.refuse_reserved(layer.keys() - {"run.root"})
    launch = loading.build(LaunchConfig, [(o, only(LaunchConfig, layer)) for o, layer in layers])
    *common, (_, flags) = ((origin, only(Config, layer)) for origin, layer in layers)
    methods = [replace(method, grid=grid | method.grid) for method in methods]
    for key in by_entry(flags).keys() & {key for method in methods for key in method.grid}:
        raise SettingError(key, "is in the grid, whose labels name its value. Change the grid")
    return plan_suite(launch, games, methods, common, flags)


def plan_suite(
    launch: LaunchConfig, games: Entries, methods: Entries, common: list[Layer], flags: Settings
) -> Suite:
    """A run takes, each over those before it: its method's presets, its game's presets, `common`,
    its game's keys, its method's overlays, keys and grid, and `flags`.
    """
    for key, listed in (("games", games), ("methods", methods)):
        if not listed:
            raise InputError(f"The suite has no {key}. See `vdqn suite --config smoke --dry_run`.")
    settings = sum(1 if m.point else math.prod(map(len, m.grid.values())) for m in methods)
    if (count := len(games) * settings * len(launch.seeds)) > MAX_RUNS:
        raise InputError(f"The suite has {count:,} runs; the limit is {MAX_RUNS:,}.")
    root = _root([*common, ("", flags)])
    flags = flags | {"run.root": str(root), "run.if_exists": "resume"}
    games = [_as_stored(game, root) for game in games]
    bases = [
        (game.name, config, bool(method.grid))
        for game, method in itertools.product(games, methods)
        for config in _configs(game, method, common, flags)
    ]
    runs: dict[str, SuiteRun] = {}
    # They go seed by seed, so that a suite that is under way already compares every method.
    for run in (_seeded(seed, *base) for seed in launch.seeds for base in bases):
        if (other := runs.setdefault(run.name, run)) is not run:
            raise InputError(
                f"{other.title} and {run.title} would share the folder {run.name}. "
                "Remove one, or tell them apart by a game's `name` or a method's label."
            )
    return Suite(launch, root, list(runs.values()))


def only(section: type, settings: Mapping[str, Any]) -> Settings:
    return {key: value for key, value in settings.items() if key in keys(section)}


def _find_file(source: loading.Source) -> Path:
    """A file, a suite's preset, or else an overlay such as `short`."""
    try:
        return loading.find_config(source, "suites")
    except InputError:
        if str(source).lower() in {path.stem for path in loading.presets_folder().glob("*.yaml")}:
            return loading.find_config(source)
        raise


def _root(layers: list[Layer]) -> Path:
    given = {key: value for _, layer in layers for key, value in layer.items() if key == "run.root"}
    root = Path(os.path.realpath(absolute(load_config(overrides=given).run.root)))
    if {"%", "\\"} & set(str(root)) or not str(root).isprintable():
        raise InputError(
            f"run.root ({shown(str(root))}) cannot hold %, \\ or a control character: "
            "submitit and Slurm would read them as patterns."
        )
    return root


def _as_stored(game: Entry, root: Path) -> Entry:
    """New runs get the `run.game` of those that are there, or a report would split the game."""
    for path in root.glob(f"{_slug(game.name)}-*seed*") if game.settings["run.game"] else ():
        with suppress(InputError):
            config = stored_config(RunFolder(path))
            if path.name == _seeded(config.seed, game.name, config, False).name:
                name = config.run.game and game.name
                return replace(game, settings=game.settings | {"run.game": name})
    return game


def _configs(game: Entry, method: Entry, common: list[Layer], flags: Settings) -> Iterator[Config]:
    """One for each point of the method's grid. An empty grid has one point, which sets nothing."""
    overlays = list(filter(loading.is_method_overlay, method.presets))
    presets = [*(path for path in method.presets if path not in overlays), *game.presets]
    with about(f"{method.name} on {game.name}: "):
        *layers, _ = loading.read_layers(Config, [*presets, *overlays], None)
        layers[len(presets) : len(presets)] = [*common, ("", game.settings)]
        every = itertools.product(*([(key, v) for v in own] for key, own in method.grid.items()))
        for point in [method.point] if method.point else map(dict, every):
            last = (method.settings, loading.flatten(Config, point), flags)
            config = loading.build(Config, [*layers, *(("", layer) for layer in last)])
            if config.trainer.world_size > 1:
                raise InputError(
                    "A suite gives each run one device, so trainer.devices and trainer.num_nodes "
                    "must be 1. For runs side by side, set `parallel`."
                )
            yield with_overrides(config, _names(method, point, config))


def _names(method: Entry, point: Settings, config: Config) -> Settings:
    """The values are those of `config`, so that 1e-3 and 0.001 give one label and one folder."""
    flat, parts, values = by_entry(config.to_flat()), [], {}
    for key, listed in method.grid.items():
        value = flat[key]
        if redacted({key: value}) != {key: value}:  # A label and its folder's name are published.
            value = f"no. {listed.index(point[key]) + 1}"
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        parts.append(f"{key}={text}")
        values[key] = value
    label = f"{method.name} ({', '.join(parts)})" if parts else method.name
    return {"run.label": label, "run.method": method.name if parts else None, "run.point": values}


def _seeded(seed: int, game: str, base: Config, in_grid: bool) -> SuiteRun:
    label = base.label.encode()
    # A grid's labels differ at their ends, which a slug may cut off.
    is_cut = in_grid and len(label) > _MAX_SLUG_BYTES
    digest = hashlib.sha256(label).hexdigest()[:8] if is_cut else ""
    name = "-".join(filter(None, (_slug(game), _slug(base.label), digest, f"seed{seed}")))
    return SuiteRun(game, replace(base, seed=seed, run=replace(base.run, name=name)))


def _slug(text: str) -> str:
    """Letters, digits and `_.+=`, which mean nothing in a path or to a shell."""
    slug = re.sub(r"[^\w.+=]+", "-", text.lower())
    return slug.encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").strip("-.")
