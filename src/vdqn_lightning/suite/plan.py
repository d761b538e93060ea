"""From suite files and flags to every run's checked config."""

import dataclasses
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vdqn_lightning.config import Config, load_config, yaml_io
from vdqn_lightning.config.loading import (
    Source,
    find_config,
    flatten,
    load_settings,
    presets_folder,
    read_layers,
)
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.config.section import SettingError, keys
from vdqn_lightning.core.errors import InputError, nearest
from vdqn_lightning.suite.config import SuiteConfig, SuiteFile
from vdqn_lightning.suite.run import SuiteRun

MAX_RUNS = 10_000
_SET_BY_THE_SUITE = {
    "seed": "list the seeds under `seeds`",
    "env.id": "list the environments under `games`",
    "run.label": "a method's name under `methods` is its label",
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
    files' common keys, its game's keys, its method's keys, and `overrides`.
    """
    own: Settings = {}
    common: Settings = {}
    games: list[_Entry] = []
    methods: list[_Entry] = []
    for path in map(_find_file, sources):
        (origin, layer), _ = read_layers(SuiteFile, [path], None)
        with _about(origin):
            if "games" in layer:
                games = _games(layer["games"], path.parent, [])
            if "methods" in layer:
                methods = _methods(layer["methods"], path.parent, [])
            own_keys, run_keys = _split(layer)
            load_settings(SuiteConfig, overrides=own_keys)  # here, a message can name the file
        own, common = _merged(own, own_keys), _merged(common, run_keys)
    layer = flatten(SuiteFile, overrides or {})
    if "games" in layer:
        games = _games(layer["games"], Path(), games)
    if "methods" in layer:
        methods = _methods(layer["methods"], Path(), methods)
    own_keys, flags = _split(layer)
    config = load_settings(SuiteConfig, overrides=_merged(own, own_keys))
    _check_size(games, methods, config.seeds)

    root = _root(_merged(common, flags))
    place = {"run.root": str(root), "run.if_exists": "resume"}
    pairs = [
        (game.name, _combine(game, method, common, flags | place))
        for game in games
        for method in methods
    ]
    # Seed by seed, so that a suite that is under way already compares every method on every game.
    runs = [_seeded(game, base, seed) for seed in config.seeds for game, base in pairs]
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
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}{error}") from None


def _split(layer: Settings) -> tuple[Settings, Settings]:
    """The keys that say how to launch, and those for the runs."""
    for_runs = {key: value for key, value in layer.items() if key in keys(Config)}
    _refuse_reserved(for_runs)
    own = layer.keys() - for_runs.keys() - {"games", "methods"}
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


def _listed(value: Any, key: str) -> Any:
    """`a,b` as a list; any other value as it is."""
    if is_null(value):
        return []
    if isinstance(value, Plain):
        return yaml_io.parse(value if value.startswith(("[", "{")) else f"[{value}]", key)
    return [value] if isinstance(value, str) else value


def _games(value: Any, folder: Path, known: Sequence[_Entry]) -> list[_Entry]:
    items = _listed(value, "games")
    if not isinstance(items, list):
        raise SettingError("games", f"must be a list. Each item is {_GAME_FORMS}")
    by_name = {game.name.lower(): game for game in known}
    games = []
    for number, item in enumerate(items, 1):
        with _about(f"game {number}: "):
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
    return _Entry(_name(tree.get("name", env_id.rpartition("/")[2])), presets, settings)


def _methods(value: Any, folder: Path, known: Sequence[_Entry]) -> list[_Entry]:
    tree = _listed(value, "methods")
    if isinstance(tree, list) and (known or not tree):
        return [_chosen(str(label), known) for label in tree]
    if not isinstance(tree, dict):
        raise SettingError("methods", "must map labels to presets, as in {V-DQN: vdqn_atari}")
    methods = []
    for label, item in tree.items():
        with _about(f"method {shown(label)}: "):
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
    names = _listed(tree.get("presets"), "presets")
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


def _check_size(games: Sequence[_Entry], methods: Sequence[_Entry], seeds: Sequence[int]) -> None:
    for key, entries in (("games", games), ("methods", methods)):
        if not entries:
            raise InputError(f"The suite has no {key}. See `vdqn suite --config smoke --dry_run`.")
    if (count := len(games) * len(methods) * len(seeds)) > MAX_RUNS:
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


def _combine(game: _Entry, method: _Entry, common: Settings, flags: Settings) -> Config:
    settings = _merged(common, game.settings, method.settings, flags, {"run.label": method.name})
    with _about(f"{method.name} on {game.name}: "):
        config = load_config([*method.presets, *game.presets], overrides=settings)
        if config.trainer.world_size > 1:
            raise InputError(
                "A suite gives each run one device, so trainer.devices and trainer.num_nodes must "
                "be 1. For runs side by side, set `parallel`."
            )
    return config


def _seeded(game: str, base: Config, seed: int) -> SuiteRun:
    name = "-".join(filter(None, (_slug(game), _slug(base.label), f"seed{seed}")))
    run = dataclasses.replace(base.run, name=name)
    return SuiteRun(game, dataclasses.replace(base, seed=seed, run=run))


def _slug(text: str) -> str:
    """Letters, digits and `_.+=`, which mean nothing in a path or to a shell."""
    slug = re.sub(r"[^\w.+=]+", "-", text.lower())
    return slug.encode()[:80].decode(errors="ignore").strip("-.")


def _check_folders(runs: Sequence[SuiteRun]) -> None:
    by_name: dict[str, SuiteRun] = {}
    for run in runs:
        if (other := by_name.setdefault(run.name, run)) is not run:
            raise InputError(
                f"{other.title} and {run.title} would share the folder {run.name}. "
                "Remove one, or tell them apart by a game's `name` or a method's label."
            )
