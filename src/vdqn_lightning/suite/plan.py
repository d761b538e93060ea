"""From a suite's files and flags to every run's checked config."""

import hashlib
import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from vdqn_lightning.config import Config, load_config
from vdqn_lightning.config.dotted import Settings, by_entry, flatten, only, spelled
from vdqn_lightning.config.layer import Layer
from vdqn_lightning.config.loading import build, read_layers
from vdqn_lightning.config.presets import Source
from vdqn_lightning.config.scalars import infer, shown
from vdqn_lightning.config.section import Section, SettingError
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.secrets import redacted
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.runs.stored import stored_config
from vdqn_lightning.suite import entries
from vdqn_lightning.suite.config import LaunchConfig, SuiteFile
from vdqn_lightning.suite.entries import Entries, Entry, Grid, about
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.files import absolute

MAX_RUNS = 10_000
_MAX_SLUG_BYTES = 80


@dataclass(frozen=True)
class Suite:
    config: LaunchConfig
    root: Path
    runs: list[SuiteRun]


def load_suite(sources: Iterable[Source], overrides: Settings | None = None) -> Suite:
    """A file's `games`, `methods` or `grid` replaces those before it, and so does a flag's."""
    layers = read_layers(SuiteFile, sources, overrides)
    games: Entries = []
    methods: Entries = []
    grid: Grid = {}
    for layer in layers:
        # A flag may choose among the entries that the files have given.
        values, is_flags = layer.values, layer.file is None
        folder = layer.file.parent if layer.file else Path()
        with about(layer.origin):
            if "games" in values:
                games = entries.read_games(values["games"], folder, games if is_flags else [])
            if "methods" in values:
                known = methods if is_flags else []
                methods = entries.read_methods(values["methods"], folder, known)
            if "grid" in values:
                grid = entries.read_grid(values["grid"])
            entries.refuse_reserved(values.keys() - {"run.root"})
    launch = build(LaunchConfig, layers_for(LaunchConfig, layers))
    *common, flags = layers_for(Config, layers)
    methods = [replace(method, grid=grid | method.grid) for method in methods]
    for key in by_entry(Config, flags.values).keys() & {k for own in methods for k in own.grid}:
        raise SettingError(key, "is in the grid, whose labels name its value. Change the grid")
    return plan_suite(launch, games, methods, common, flags.values)


def plan_suite(
    launch: LaunchConfig, games: Entries, methods: Entries, common: list[Layer], flags: Settings
) -> Suite:
    """A run's settings lie in this order: the task, the game, the method, and `flags`.

    The task is made of the method's presets that are no methods, the game's presets, and `common`.
    """
    for key, listed in (("games", games), ("methods", methods)):
        if not listed:
            raise InputError(f"The suite has no {key}. See `vdqn suite --config smoke --dry_run`.")
    settings = sum(1 if m.point else math.prod(map(len, m.grid.values())) for m in methods)
    if (count := len(games) * settings * len(launch.seeds)) > MAX_RUNS:
        raise InputError(f"The suite has {count:,} runs; the limit is {MAX_RUNS:,}.")
    root = _root([*common, Layer(flags)])
    flags = flags | {"run.root": str(root), "run.if_exists": "resume"}
    games = [_with_stored_name(game, root) for game in games]
    bases = [
        (game.name, config)
        for game, method in itertools.product(games, methods)
        for config in _configs(game, method, common, flags, root)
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


def layers_for(section: type[Section], layers: list[Layer]) -> list[Layer]:
    return [replace(layer, values=only(section, layer.values)) for layer in layers]


def _root(layers: list[Layer]) -> Path:
    given = {k: v for layer in layers for k, v in layer.values.items() if k == "run.root"}
    root = Path(os.path.realpath(absolute(load_config(overrides=given).run.root)))
    if {"%", "\\"} & set(str(root)) or not str(root).isprintable():
        raise InputError(
            f"run.root ({shown(str(root))}) cannot hold %, \\ or a control character: "
            "submitit and Slurm would read them as patterns."
        )
    return root


def _with_stored_name(game: Entry, root: Path) -> Entry:
    """New runs get the `run.game` of the existing ones, or a report would see two games."""
    for path in root.glob(f"{_slug(game.name)}-*seed*") if game.settings["run.game"] else ():
        with suppress(InputError):
            config = stored_config(RunFolder(path))
            if path.name == _seeded(config.seed, game.name, config).name:
                name = config.run.game and game.name
                return replace(game, settings=game.settings | {"run.game": name})
    return game


def _configs(
    game: Entry, method: Entry, common: list[Layer], flags: Settings, root: Path
) -> Iterator[Config]:
    """One for each point of the method's grid. An empty grid has one point, which sets nothing."""
    layers = [*method.presets, *game.presets, *common, Layer(game.settings), *method.method]
    # A method's file may build on a task, which names an environment of its own.
    layers += [Layer({k: game.settings[k] for k in ("env.id", "run.game")}), Layer(method.settings)]
    every = itertools.product(*([(key, v) for v in own] for key, own in method.grid.items()))
    with about(f"{method.name} on {game.name}: "):
        for point in [method.point] if method.point else map(dict, every):
            config = build(Config, [*layers, Layer(flatten(Config, point)), Layer(flags)])
            if config.trainer.world_size > 1:
                raise InputError(
                    "A suite gives each run one device, so trainer.devices and trainer.num_nodes "
                    "must be 1. For runs side by side, set `parallel`."
                )
            yield _labelled(config, game, method, point, root)


def _labelled(config: Config, game: Entry, method: Entry, point: Settings, root: Path) -> Config:
    """The values are those of `config`, so that 1e-3 and 0.001 give one label and one folder."""
    flat = by_entry(Config, config.to_flat())
    values = {key: flat[key] if key in flat else infer(point[key]) for key in point}
    public = values | {  # A label and its folder's name are published.
        key: f"no. {method.grid[key].index(point[key]) + 1}"
        for key, value in values.items()
        if redacted({key: value}) != {key: value}
    }
    if method.is_tuned or not point:
        return replace(
            config, run=replace(config.run, label=method.name, method=None, point=public)
        )
    label = f"{method.name} ({spelled(public)})"
    if public != values:  # Runs of an older release keep their label, which may hide fewer values.
        for shown_values in itertools.product(*zip(public.values(), values.values(), strict=True)):
            stored = f"{method.name} ({spelled(dict(zip(values, shown_values, strict=True)))})"
            if any(root.glob(f"{_folder_stem(game.name, stored, True)}-seed*")):
                label = stored
                break
    return replace(config, run=replace(config.run, label=label, method=method.name, point=public))


def _seeded(seed: int, game: str, base: Config) -> SuiteRun:
    name = f"{_folder_stem(game, base.label, bool(base.run.method))}-seed{seed}".lstrip("-")
    return SuiteRun(game, replace(base, seed=seed, run=replace(base.run, name=name)))


def _folder_stem(game: str, label: str, in_grid: bool) -> str:
    # A grid's labels differ at their ends, which a slug may cut off.
    is_cut = in_grid and len(label.encode()) > _MAX_SLUG_BYTES
    digest = hashlib.sha256(label.encode()).hexdigest()[:8] if is_cut else ""
    return "-".join(filter(None, (_slug(game), _slug(label), digest)))


def _slug(text: str) -> str:
    """Letters, digits and `_.+=`, which mean nothing in a path or to a shell."""
    slug = re.sub(r"[^\w.+=]+", "-", text.lower())
    return slug.encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").strip("-.")
