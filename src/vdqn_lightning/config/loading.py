"""From presets, files and overrides to a checked config."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from vdqn_lightning.config import migrations, parts, yaml_io
from vdqn_lightning.config.algorithms import ALGORITHMS
from vdqn_lightning.config.dotted import flatten, nested
from vdqn_lightning.config.layer import Layer, merged
from vdqn_lightning.config.presets import RUN_KINDS, Source, find_config
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.config.schema import Config
from vdqn_lightning.config.section import Section, SettingError, keys
from vdqn_lightning.core.errors import InputError

S = TypeVar("S", bound=Section)

MAX_LAYERS = 100  # of one file, with its presets and theirs


def build(section: type[S], layers: Iterable[Layer], base: Section | None = None) -> S:
    """Lay each layer over `base` or the defaults, and check the result."""
    stack = parts.with_resets(list(layers)) if issubclass(section, Config) else list(layers)
    settings = merged(section, [Layer(base.to_flat() if base else {}), *stack])
    try:
        return section(**nested(section, settings))
    except SettingError as error:
        origins = [layer.origin for layer in stack if error.key in layer.values]
        raise InputError(f"{origins[-1] if origins else ''}{error}") from None


def read_layers(
    section: type[Section], sources: Iterable[Source], overrides: Mapping[str, Any] | None
) -> list[Layer]:
    """The layers of each source, and last that of the overrides."""
    layers = [layer for source in sources for layer in read_file(section, source)]
    return [*layers, Layer(flatten(section, overrides or {}))]


def read_file(
    section: type[Section], source: Source, readers: tuple[Path, ...] = ()
) -> list[Layer]:
    """The layers of a file's presets, and then its own. `readers` are the files that led to it."""
    path = find_config(source, _kinds(section))
    if path.resolve() in readers or len(readers) > MAX_LAYERS:
        raise InputError(f"{path} is among its own presets.")
    # A failed `--print_config > file` leaves an empty file, which must not start a run.
    tree = yaml_io.read_mapping(path, may_be_empty=False)
    try:
        readers = (*readers, path.resolve())
        below = read_presets(section, tree.pop("presets", None), path.parent, readers)
        own = _own_layer(section, path, tree)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    layers = [*below, own]
    builds_on_method = any(layer.is_method for layer in below)
    names_task = any("env.id" in layer.values for layer in layers)
    if own.keeps is None and (names_task or not builds_on_method):
        return layers
    own = replace(own, values={"run.label": path.stem} | own.values, is_method=True)
    if own.keeps is None:
        return [*below, own]
    return [_as_one_method(section, below, own, algorithm) for algorithm in ALGORITHMS]


def _own_layer(section: type[Section], path: Path, tree: dict[str, Any]) -> Layer:
    keeps = tune = None
    if issubclass(section, Config) and "keeps" in tree:
        keeps = parts.kept_keys(_names(tree.pop("keeps"), "keeps", "parts or keys"))
    # Only `vdqn compare` reads it, so it would be a mistake in a suite's file.
    if "tune" in tree and ("grid" not in keys(section) or keeps is not None):
        tune = tree.pop("tune")
    # The file may be a whole config that an older release wrote.
    return Layer(flatten(section, migrations.config_tree(tree)), path, keeps=keeps, tune=tune)


def _as_one_method(section: type[Section], below: list[Layer], own: Layer, algorithm: str) -> Layer:
    """A file with `keeps:` takes the settings of its presets as its own, but not their `keeps:`."""
    layers = [*(layer for layer in below if layer.counts_under(algorithm)), own]
    return replace(own, values=merged(section, layers), algorithm=algorithm, tune=tune_of(layers))


def tune_of(layers: list[Layer]) -> Any:
    """A file has the `tune:` of its presets, unless it has one of its own."""
    return next((layer.tune for layer in reversed(layers) if layer.tune is not None), None)


def read_presets(
    section: type[Section], value: Any, folder: Path, readers: tuple[Path, ...] = ()
) -> list[Layer]:
    """The layers of a `presets:`, whose files are looked for in `folder` first."""
    if isinstance(value, dict) and value.keys() <= ALGORITHMS.keys():
        return [
            replace(layer, algorithm=algorithm)
            for algorithm, own in value.items()
            for layer in read_presets(section, own, folder, readers)
            if layer.counts_under(algorithm)
        ]
    layers: list[Layer] = []
    for name in _names(value, "presets", "presets or files"):
        is_beside = os.path.isfile(folder / name)  # noqa: PTH113 - never raises
        layers += read_file(section, folder / name if is_beside else name, readers)
        if len(layers) > MAX_LAYERS:
            raise SettingError("presets", f"lead to more than the limit of {MAX_LAYERS} files")
    return layers


def listed(value: Any, key: str) -> Any:
    """`a,b` as a list; any other value as it is."""
    if is_null(value):
        return []
    if isinstance(value, Plain):
        return yaml_io.parse(value if value.startswith(("[", "{")) else f"[{value}]", key)
    if isinstance(value, tuple):
        return list(value)
    return [value] if isinstance(value, str) else value


def _names(value: Any, key: str, what: str) -> list[str]:
    items = listed(value, key)
    if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
        raise SettingError(key, f"must list {what}, not {shown(items)}")
    return items


def _kinds(section: type[Section]) -> tuple[str, ...]:
    return ("suites", *RUN_KINDS) if "grid" in keys(section) else RUN_KINDS
