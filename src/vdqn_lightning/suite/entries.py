"""The games, the methods and the grid, as a suite's file or flags give them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vdqn_lightning.config import Config, load_config, yaml_io
from vdqn_lightning.config.dotted import Settings, by_entry, flatten
from vdqn_lightning.config.layer import Layer
from vdqn_lightning.config.loading import listed, read_presets
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.config.section import SettingError, keys
from vdqn_lightning.core.errors import InputError

_RESERVED = {"seed", "env.id", *(name for name in keys(Config) if name.startswith("run."))}
_GAME_FORMS = "an environment's id, or a mapping such as {name: deep10, env.id: vdqn/DeepSea-v0}"

Grid = dict[str, list[Any]]  # by dotted key, down to an entry such as env.kwargs.size


@dataclass(frozen=True)
class Entry:
    """A game or a method. A method runs at its `point`, or else at every one of its `grid`."""

    name: str
    presets: list[Layer]  # These describe a task, and the suite's common keys override them.
    settings: Settings
    method: list[Layer] = field(default_factory=list)  # These override the game's keys.
    grid: Grid = field(default_factory=dict)  # Its keys go into the label.
    point: Settings = field(default_factory=dict)
    is_tuned: bool = False  # Its point has won a tuning, and stays out of the label.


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
    presets = read_presets(Config, tree.get("presets"), folder)
    settings = flatten(Config, {k: v for k, v in tree.items() if k not in ("name", "presets")})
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
            methods.append(_method(_name(label), item, folder))
    return methods


def _method(label: str, item: Any, folder: Path) -> Entry:
    tree = dict(item) if isinstance(item, dict) else {"presets": item}
    grid = read_grid(tree.pop("grid", None))
    presets = listed(tree.pop("presets", None), "presets")
    of_task: list[Layer] = []
    of_method: list[Layer] = []
    for preset in presets if isinstance(presets, list) else [presets]:
        # A file may begin with a task. From its first method on, it describes the method.
        layers = read_presets(Config, [preset] if isinstance(preset, str) else preset, folder)
        first = next((i for i, layer in enumerate(layers) if _is_method(layer)), len(layers))
        of_task += layers[:first]
        of_method += layers[first:]
    settings = flatten(Config, tree)
    refuse_reserved(settings)
    return Entry(label, of_task, settings, of_method, grid)


def _is_method(layer: Layer) -> bool:
    return layer.is_method or (layer.tune is not None and "env.id" not in layer.values)


def read_grid(value: Any, name: str = "grid") -> Grid:
    tree = yaml_io.parse(value, name) if isinstance(value, Plain) else value
    if not (is_null(tree) or isinstance(tree, dict)):
        raise SettingError(name, f"must be such as {{explore.c: [0.1, 0.3]}}, not {shown(tree)}")
    grid = {} if is_null(tree) else by_entry(Config, flatten(Config, tree))
    refuse_reserved(grid)
    for key, values in grid.items():
        if not (isinstance(values, list) and values):
            raise SettingError(name, f"needs a list of values for {key}, not {shown(values)}")
    return grid


def refuse_reserved(names: Iterable[str]) -> None:
    for key in sorted(_RESERVED.intersection(names)):
        raise InputError(
            f"{key} cannot be set here: each run gets its seed, environment, names and folder "
            "from `seeds`, `games`, `methods` and the one run.root or --out."
        )


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put `subject` in front of the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}{error}") from None


def _name(value: object) -> str:
    if not (isinstance(value, str) and value.strip() and value.isprintable()):
        raise InputError(f"A name must be one line of printable text, not {shown(value)}.")
    return str(value)
