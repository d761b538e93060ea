"""From presets, files and overrides to a checked config."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from vdqn_lightning.config import migrations, yaml_io
from vdqn_lightning.config.key import class_spec
from vdqn_lightning.config.overlays import METHOD_OVERLAYS, resets
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.config.section import Section, SettingError, keys, unknown_key
from vdqn_lightning.core.errors import InputError, nearest

S = TypeVar("S", bound=Section)
Source = str | os.PathLike[str]
Layer = tuple[str, dict[str, Any]]  # a prefix that names it in messages, and values by dotted key


def presets_folder() -> Path:
    """`configs/`: inside the package in a wheel, beside `src/` in a checkout."""
    package = Path(__file__).resolve().parents[1]
    packaged = package / "configs"
    return packaged if packaged.is_dir() else package.parents[1] / "configs"


def find_config(source: Source, subfolder: str = "") -> Path:
    """A file, or else the preset of that name."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - never raises
    if os.path.exists(path) and not os.path.isdir(path):  # noqa: PTH110, PTH112 - never raise
        return path
    presets = {file.stem: file for file in sorted((presets_folder() / subfolder).glob("*.yaml"))}
    name = str(source).removesuffix(".yaml").lower()
    if name in presets:
        return presets[name]
    hint = nearest(path.stem, presets) or f" The presets: {', '.join(presets)}."
    raise InputError(f"{source or 'An empty name'} is neither a config file nor a preset.{hint}")


def is_method_overlay(path: Path) -> bool:
    return path.stem in METHOD_OVERLAYS and path.resolve().parent == presets_folder()


def read_layers(
    section: type[Section],
    sources: Iterable[Source],
    overrides: Mapping[str, Any] | None,
    below: Iterable[Layer] = (),
) -> list[Layer]:
    """The layers `below`, the keys that each source sets, and then those of the overrides."""
    layers = list(below)
    for path in map(find_config, sources):
        # A failed `--print_config > file` leaves an empty file, which must not start a run.
        tree = yaml_io.read_mapping(path, may_be_empty=False)
        if "grid" not in keys(section) or is_method_overlay(path):  # A suite would ignore it.
            tree.pop("tune", None)  # Only `vdqn compare` reads it.
        try:  # The file may be a whole config that an older release wrote.
            values = flatten(section, migrations.config_tree(tree))
        except SettingError as error:
            raise InputError(f"{path}: {error}") from None
        if is_method_overlay(path):
            task = {key: value for _, layer in layers for key, value in layer.items()}
            values = resets(path.stem, task, functools.partial(_preset_keys, section)) | values
        layers.append((f"{path}: ", values))
    return [*layers, ("", flatten(section, overrides or {}))]


def _preset_keys(section: type[Section], name: str) -> dict[str, Any]:
    tree = yaml_io.read_mapping(presets_folder() / f"{name}.yaml")
    return flatten(section, {key: value for key, value in tree.items() if key != "tune"})


def build(section: type[S], layers: Iterable[Layer], base: Section | None = None) -> S:
    """Lay each layer over `base` or the defaults, and check the result."""
    tree, origins = base.to_dict() if base else {}, {}
    for origin, layer in layers:
        for name, value in layer.items():
            *parents, last = name.split(".")
            branch = functools.reduce(lambda outer, part: outer.setdefault(part, {}), parents, tree)
            merges = keys(section)[name].is_mapping and value
            branch[last] = {**branch.get(last, {}), **value} if merges else value
            origins[name] = origin
    try:
        return section(**tree)
    except SettingError as error:
        raise InputError(f"{origins.get(error.key, '')}{error}") from None


def flatten(section: type[Section], tree: Mapping[str, Any]) -> dict[str, Any]:
    """Nested or dotted keys as dotted ones. Refuses those that are unknown or given twice."""
    flat: dict[str, Any] = {}
    for name, value in _leaves(section, _built_in(tree), ""):
        if name in flat and (not keys(section)[name].is_mapping or flat[name].keys() & value):
            raise SettingError(name, "is repeated; keep one")
        flat[name] = flat[name] | value if name in flat else value
    return flat


def _built_in(value: Any) -> Any:
    """`value` with dicts and lists in place of other libraries' containers, such as OmegaConf's."""
    if isinstance(value, Mapping):
        return {key: _built_in(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_built_in, value))
    if isinstance(value, Sequence) and not isinstance(value, str | bytes | range):
        return list(map(_built_in, value))
    return value


def _leaves(
    section: type[Section], tree: Mapping[str, Any], prefix: str
) -> Iterator[tuple[str, Any]]:
    known = keys(section)
    for part, value in tree.items():
        name = f"{prefix}{part}"
        parent, _, last = name.rpartition(".")
        if name == "env.id" and str(value).startswith("{"):
            try:
                spec = class_spec(value)
            except ValueError as error:
                raise SettingError(name, str(error)) from None
            yield name, spec["class_path"]
            if spec["init_args"]:
                yield "env.kwargs", spec["init_args"]
        elif name in known:
            yield name, _mapping(name, value) if known[name].is_mapping else value
        elif parent in known and known[parent].is_mapping:
            is_yaml = isinstance(value, Plain) and value.startswith(("[", "{", "'", '"'))
            yield parent, {last: yaml_io.parse(value, name) if is_yaml else value}
        elif any(key.startswith(f"{name}.") for key in known):
            yield from _leaves(section, _mapping(name, value), f"{name}.")
        else:
            raise unknown_key(section, name)


def _mapping(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, Plain):
        value = yaml_io.parse(value, name)
    if is_null(value):
        return {}
    if not isinstance(value, Mapping):
        raise SettingError(name, f"must hold keys and their values, not {shown(value)}")
    return dict(value)
