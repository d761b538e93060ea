"""The games, the methods and the grid, as a suite's file or flags give them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vdqn_lightning.config import Config, load_config, yaml_io
from vdqn_lightning.config.loading import find_config, flatten
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.config.section import SettingError, keys
from vdqn_lightning.core.errors import InputError

_RESERVED = {"seed", "env.id", "run.label", "run.game", "run.name", "run.root", "run.if_exists"}
_GAME_FORMS = "an environment's id, or a mapping such as {name: deep10, env.id: vdqn/DeepSea-v0}"

Settings = dict[str, Any]  # by dotted key
Grid = dict[str, list[Any]]  # by dotted key, down to an entry such as env.kwargs.size


@dataclass(frozen=True)
class Entry:
    """A game or a method. A method runs at its `point`, or else at every one of its `grid`."""

    name: str
    presets: list[Path]
    settings: Settings
    grid: Grid = field(default_factory=dict)  # Its keys go into the label.
    point: Settings = field(default_factory=dict)


Entries = list[Entry]


def read_games(value: Any, folder: Path, known: Entries) -> Entries:
    items = listed(value, "games")
    if not isinstance(items, list):
        raise SettingError("games", f"must be a list. Each item is {_GAME_FORMS}")
    by_name = {game.name.lower(): game for game in known}
    games = []
    for number, item in enumerate(items, 1):
        with about(f"game {number}: "):
            games.append(by_name.get(str(item).lower()) or _game(item, folder))
    return games


def _game(item: Any, folder: Path) -> Entry:
    if not isinstance(tree := {"env.id": item} if isinstance(item, str) else item, dict):
        raise InputError(f"{shown(item)} is not {_GAME_FORMS}.")
    presets, settings = presets_and_keys({k: v for k, v in tree.items() if k != "name"}, folder)
    if "env.id" not in settings:
        raise SettingError("env.id", f"is missing. A game is {_GAME_FORMS}")
    refuse_reserved(settings.keys() - {"env.id"})
    env_id = load_config(overrides={"env.id": settings["env.id"]}).env.id
    name = _name(tree.get("name", env_id.rpartition("/")[2]))
    return Entry(name, presets, settings | {"run.game": name if "name" in tree else None})


def read_methods(value: Any, folder: Path, known: Entries) -> Entries:
    tree = listed(value, "methods")
    if isinstance(tree, list) and (known or not tree):
        by_name = {method.name.lower(): method for method in known}
        for label in (label for label in tree if str(label).lower() not in by_name):
            raise InputError(f"The suite has no method {shown(label)}, only {', '.join(by_name)}.")
        return [by_name[str(label).lower()] for label in tree]
    if not isinstance(tree, dict):
        raise SettingError("methods", "must map labels to presets, as in {V-DQN: vdqn_atari}")
    methods = []
    for label, item in tree.items():
        with about(f"method {shown(label)}: "):
            entry = dict(item) if isinstance(item, dict) else {"presets": item}
            grid = read_grid(entry.pop("grid", None))
            presets, settings = presets_and_keys(entry, folder)
            refuse_reserved(settings)
            methods.append(Entry(_name(label), presets, settings, grid))
    return methods


def read_grid(value: Any, name: str = "grid") -> Grid:
    tree = yaml_io.parse(value, name) if isinstance(value, Plain) else value
    if not (is_null(tree) or isinstance(tree, dict)):
        raise SettingError(name, f"must be such as {{explore.c: [0.1, 0.3]}}, not {shown(tree)}")
    grid = {} if is_null(tree) else by_entry(flatten(Config, tree))
    refuse_reserved(grid)
    for key, values in grid.items():
        if not (isinstance(values, list) and values):
            raise SettingError(name, f"needs a list of values for {key}, not {shown(values)}")
    return grid


def by_entry(settings: Settings) -> Settings:
    """`settings`, with each entry of a mapping such as `env.kwargs` as a key of its own."""
    entries: Settings = {}
    for key, value in settings.items():
        is_mapping = keys(Config)[key].is_mapping
        entries |= {f"{key}.{k}": v for k, v in value.items()} if is_mapping else {key: value}
    return entries


def refuse_reserved(names: Iterable[str]) -> None:
    for key in sorted(_RESERVED.intersection(names)):
        raise InputError(
            f"{key} cannot be set here: each run gets its seed, environment, names and folder "
            "from `seeds`, `games`, `methods` and the one run.root or --out."
        )


def listed(value: Any, key: str) -> Any:
    """`a,b` as a list; any other value as it is."""
    if is_null(value):
        return []
    if isinstance(value, Plain):
        return yaml_io.parse(value if value.startswith(("[", "{")) else f"[{value}]", key)
    return [value] if isinstance(value, str) else value


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put `subject` in front of the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}{error}") from None


def presets_and_keys(tree: Mapping[str, Any], folder: Path) -> tuple[list[Path], Settings]:
    names = listed(tree.get("presets"), "presets")
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise SettingError("presets", f"must list presets or files, not {shown(names)}")
    paths = [folder / n if os.path.isfile(folder / n) else find_config(n) for n in names]  # noqa: PTH113 - never raises
    return paths, flatten(Config, {key: value for key, value in tree.items() if key != "presets"})


def _name(value: object) -> str:
    if not (isinstance(value, str) and value.strip() and value.isprintable()):
        raise InputError(f"A name must be one line of printable text, not {shown(value)}.")
    return str(value)
