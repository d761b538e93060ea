"""A suite's `grid`: the values to try for some keys, in every combination."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from vdqn_lightning.config import Config, yaml_io
from vdqn_lightning.config.loading import flatten
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.config.section import SettingError, keys

Grid = dict[str, list[Any]]  # by dotted key, down to an entry such as env.kwargs.size


def read_grid(value: Any) -> Grid:
    tree = yaml_io.parse(value, "grid") if isinstance(value, Plain) else value
    if is_null(tree):
        return {}
    if not isinstance(tree, dict):
        raise SettingError("grid", f"must be such as {{explore.c: [0.1, 0.3]}}, not {shown(tree)}")
    grid = by_entry(flatten(Config, tree))
    for key, values in grid.items():
        if not (isinstance(values, list) and values):
            raise SettingError("grid", f"needs a list of values for {key}, not {shown(values)}")
    return grid


def combinations(grid: Grid) -> Iterator[dict[str, Any]]:
    """An empty grid has one combination, which sets nothing."""
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def grid_label(method: str, varied: Iterable[str], config: Config) -> str:
    """The values are those of `config`, so that 1e-3 and 0.001 give one label and one folder."""
    flat = by_entry(config.to_flat())
    return f"{method} ({', '.join(f'{key}={_text(flat[key])}' for key in varied)})"


def by_entry(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, with each entry of a mapping such as `env.kwargs` as a key of its own."""
    entries: dict[str, Any] = {}
    for key, value in settings.items():
        if keys(Config)[key].is_mapping:
            entries |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            entries[key] = value
    return entries


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
