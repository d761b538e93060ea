"""From suite files and flags to every run's checked config."""

import dataclasses
import hashlib
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vdqn_lightning.config import Config, load_config, with_overrides, yaml_io
from vdqn_lightning.config.loading import (
    Source,
    build,
    find_config,
    flatten,
    is_method_overlay,
    load_settings,
    presets_folder,
    read_layers,
)
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.config.section import SettingError, keys
from vdqn_lightning.core.errors import InputError, nearest
from vdqn_lightning.runs import stored
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.suite.config import SuiteConfig, SuiteFile
from vdqn_lightning.suite.grid import Grid, by_entry, combinations, grid_label, read_grid
from vdqn_lightning.suite.run import SuiteRun

MAX_RUNS = 10_000
_MAX_SLUG_BYTES = 80
_SET_BY_THE_SUITE = {
    "seed": "list the seeds under `seeds`",
    "env.id": "list the environments under `games`",
    "run.label": "a method's name under `methods` is its label",
    "run.game": "give the game a `name` under `games`",
    "run.name": "`run.root` says where the runs go",
    "run.if_exists": "a suite always resumes",
}
_GAME_FORMS = "an environment's id, or a mapping such as {name: deep10, env.id: vdqn/DeepSea-v0}"

Settings = dict[str, Any]  # by dotted key


@dataclass(frozen=True)
class Suite:
    config: SuiteConfig
    root: Path
    runs: list[SuiteRun]


@dataclass(frozen=True)
class _Entry:
    """A game or a method."""

    name: str
    presets: list[Path]
    settings: Settings


def load_suite(sources: Iterable[Source], overrides: Mapping[str, Any] | None = None) -> Suite:
    """A run takes, each over those before it: its method's presets, its game's presets, the
    files' common keys, its game's keys, its method's overlays and keys, the grid, and `overrides`.
    """
    own: Settings = {}
    common: Settings = {}
    games: list[_Entry] = []
    methods: list[_Entry] = []
    grid: Grid = {}
    for path in map(_find_file, sources):
        (origin, layer), _ = read_layers(SuiteFile, [path], None)
        with about(origin):
            if "games" in layer:
                games = _games(layer["games"], path.parent, [])
            if "methods" in layer:
                methods = _methods(layer["methods"], path.parent, [])
            if "grid" in layer:
                grid = _grid(layer["grid"])
            own_keys, run_keys = _split(layer)
            load_settings(SuiteConfig, overrides=own_keys)  # Here, a message can name the file.
        own, common = _merged(own, own_keys), _merged(common, run_keys)
    layer = flatten(SuiteFile, overrides or {})
    if "games" in layer:
        games = _games(layer["games"], Path(), games)
    if "methods" in layer:
        methods = _methods(layer["methods"], Path(), methods)
    if "grid" in layer:
        grid = _grid(layer["grid"])
    own_keys, flags = _split(layer)
    for key in grid.keys() & by_entry(flags).keys():
        raise SettingError(key, "is in the grid, whose labels name its value. Change the grid")
    config = load_settings(SuiteConfig, overrides=_merged(own, own_keys))
    _check_size(games, methods, grid, config.seeds)

    root = _root(_merged(common, flags))
    place = {"run.root": str(root), "run.if_exists": "resume"}
    games = [_as_stored(game, root) for game in games]
    bases = [
        (game.name, _combine(game, method, common, point, flags | place))
        for game in games
        for method in methods
        for point in combinations(grid)
    ]
    # They go seed by seed, so that a suite that is under way already compares every method.
    runs = [_seeded(game, base, seed, bool(grid)) for seed in config.seeds for game, base in bases]
    _check_folders(runs)
    return Suite(config, root, runs)


def _find_file(source: Source) -> Path:
    """A file, a suite's preset, or else an overlay such as `short`."""
    try:
        return find_config(source, "suites")
    except InputError:
        if str(source).lower() in {path.stem for path in presets_folder().glob("*.yaml")}:
            return find_config(source)
        raise


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put `subject` in front of the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}{error}") from None


def _split(layer: Settings) -> tuple[Settings, Settings]:
    """The keys that say how to launch, and those for the runs."""
    for_runs = {key: value for key, value in layer.items() if key in keys(Config)}
    _refuse_reserved(for_runs)
    own = layer.keys() - for_runs.keys() - {"games", "methods", "grid"}
    return {key: layer[key] for key in own}, for_runs


def _refuse_reserved(names: Iterable[str]) -> None:
    for key in names:
        if key in _SET_BY_THE_SUITE:
            raise SettingError(key, f"cannot be set here: {_SET_BY_THE_SUITE[key]}")


def _merged(*layers: Settings) -> Settings:
    values: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            merges = keys(SuiteFile)[key].is_mapping and value
            values[key] = {**values.get(key, {}), **value} if merges else value
    return values


def listed(value: Any, key: str) -> Any:
    """`a,b` as a list; any other value as it is."""
    if is_null(value):
        return []
    if isinstance(value, Plain):
        return yaml_io.parse(value if value.startswith(("[", "{")) else f"[{value}]", key)
    return [value] if isinstance(value, str) else value


def _games(value: Any, folder: Path, known: Sequence[_Entry]) -> list[_Entry]:
    items = listed(value, "games")
    if not isinstance(items, list):
        raise SettingError("games", f"must be a list. Each item is {_GAME_FORMS}")
    by_name = {game.name.lower(): game for game in known}
    games = []
    for number, item in enumerate(items, 1):
        with about(f"game {number}: "):
            if isinstance(item, str):
                games.append(by_name.get(item.lower()) or _game({"env.id": item}, folder))
            elif isinstance(item, dict):
                games.append(_game(item, folder))
            else:
                raise InputError(f"{shown(item)} is not {_GAME_FORMS}.")
    return games


def _game(tree: Mapping[str, Any], folder: Path) -> _Entry:
    presets, settings = _presets_and_keys({k: v for k, v in tree.items() if k != "name"}, folder)
    if "env.id" not in settings:
        raise SettingError("env.id", f"is missing. A game is {_GAME_FORMS}")
    _refuse_reserved(settings.keys() - {"env.id"})
    env_id = load_config(overrides={"env.id": settings["env.id"]}).env.id
    name = _name(tree.get("name", env_id.rpartition("/")[2]))
    return _Entry(name, presets, settings | {"run.game": name if "name" in tree else None})


def _methods(value: Any, folder: Path, known: Sequence[_Entry]) -> list[_Entry]:
    tree = listed(value, "methods")
    if isinstance(tree, list) and (known or not tree):
        return [_chosen(str(label), known) for label in tree]
    if not isinstance(tree, dict):
        raise SettingError("methods", "must map labels to presets, as in {V-DQN: vdqn_atari}")
    methods = []
    for label, item in tree.items():
        with about(f"method {shown(label)}: "):
            entry = item if isinstance(item, dict) else {"presets": item}
            presets, settings = _presets_and_keys(entry, folder)
            _refuse_reserved(settings)
            methods.append(_Entry(_name(label), presets, settings))
    return methods


def _chosen(label: str, known: Sequence[_Entry]) -> _Entry:
    for method in known:
        if method.name.lower() == label.lower():
            return method
    labels = [method.name for method in known]
    hint = nearest(label, labels) or f" It has {', '.join(labels)}."
    raise InputError(f"The suite has no method {shown(label)}.{hint}")


def _presets_and_keys(tree: Mapping[str, Any], folder: Path) -> tuple[list[Path], Settings]:
    settings = flatten(Config, {key: value for key, value in tree.items() if key != "presets"})
    if "run.root" in settings:
        raise SettingError("run.root", "is the same for all runs; set it at the top level")
    names = listed(tree.get("presets"), "presets")
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise SettingError("presets", f"must list presets or files, not {shown(names)}")
    paths = [
        folder / name if os.path.isfile(folder / name) else find_config(name)  # noqa: PTH113 - never raises
        for name in names
    ]
    return paths, settings


def _name(value: object) -> str:
    if not (isinstance(value, str) and value.strip() and value.isprintable()):
        raise InputError(f"A name must be one line of printable text, not {shown(value)}.")
    return str(value)


def _grid(value: Any) -> Grid:
    grid = read_grid(value)
    _refuse_reserved(grid)
    if "run.root" in grid:
        raise SettingError("run.root", "is the same for all runs, so it cannot be in the grid")
    return grid


def _check_size(
    games: Sequence[_Entry], methods: Sequence[_Entry], grid: Grid, seeds: Sequence[int]
) -> None:
    for key, entries in (("games", games), ("methods", methods)):
        if not entries:
            raise InputError(f"The suite has no {key}. See `vdqn suite --config smoke --dry_run`.")
    if (count := math.prod(map(len, (games, methods, seeds, *grid.values())))) > MAX_RUNS:
        raise InputError(f"The suite has {count:,} runs; the limit is {MAX_RUNS:,}.")


def _root(settings: Settings) -> Path:
    given = {key: value for key, value in settings.items() if key == "run.root"}
    root = Path(os.path.realpath(Path(load_config(overrides=given).run.root).expanduser()))
    if {"%", "\\"} & set(str(root)) or not str(root).isprintable():
        raise SettingError(
            "run.root",
            f"({shown(str(root))}) cannot hold %, \\ or a control character: "
            "submitit and Slurm would read them as patterns",
        )
    return root


def _as_stored(game: _Entry, root: Path) -> _Entry:
    """A game whose stored runs lack `run.game` goes on without it, or a report would split it."""
    for path in root.glob(f"{_slug(game.name)}-*seed*") if game.settings["run.game"] else ():
        with suppress(InputError):
            config = stored.stored_config(RunFolder(path))
            if config.run.game == game.name:
                break
            if not config.run.game and path.name == _seeded(game.name, config, config.seed).name:
                return dataclasses.replace(game, settings=game.settings | {"run.game": None})
    return game


def _combine(
    game: _Entry, method: _Entry, common: Settings, point: Settings, flags: Settings
) -> Config:
    """`point` holds one value for each key of the grid."""
    overlays = list(filter(is_method_overlay, method.presets))
    presets = [*(path for path in method.presets if path not in overlays), *game.presets]
    last = _merged(method.settings, flatten(Config, point), flags, {"run.label": method.name})
    with about(f"{method.name} on {game.name}: "):
        layers = read_layers(Config, [*presets, *overlays], last)
        layers.insert(len(presets), ("", _merged(common, game.settings)))
        config = build(Config, layers)
        if config.trainer.world_size > 1:
            raise InputError(
                "A suite gives each run one device, so trainer.devices and trainer.num_nodes must "
                "be 1. For runs side by side, set `parallel`."
            )
    if not point:
        return config
    return with_overrides(config, {"run.label": grid_label(method.name, point, config)})


def _seeded(game: str, base: Config, seed: int, in_grid: bool = False) -> SuiteRun:
    label = base.label.encode()
    # A grid's labels differ at their ends, which a slug may cut off.
    is_cut = in_grid and len(label) > _MAX_SLUG_BYTES
    digest = hashlib.sha256(label).hexdigest()[:8] if is_cut else ""
    name = "-".join(filter(None, (_slug(game), _slug(base.label), digest, f"seed{seed}")))
    run = dataclasses.replace(base.run, name=name)
    return SuiteRun(game, dataclasses.replace(base, seed=seed, run=run))


def _slug(text: str) -> str:
    """Letters, digits and `_.+=`, which mean nothing in a path or to a shell."""
    slug = re.sub(r"[^\w.+=]+", "-", text.lower())
    return slug.encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").strip("-.")


def _check_folders(runs: Sequence[SuiteRun]) -> None:
    by_name: dict[str, SuiteRun] = {}
    for run in runs:
        if (other := by_name.setdefault(run.name, run)) is not run:
            raise InputError(
                f"{other.title} and {run.title} would share the folder {run.name}. "
                "Remove one, or tell them apart by a game's `name` or a method's label."
            )
