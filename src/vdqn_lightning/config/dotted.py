"""Settings by their dotted names, which may reach into a class's `init_args`."""

import copy
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.key import ClassSpec, Key, class_spec, code_name
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.config.section import Section, SettingError, keys, unknown_key

Settings = dict[str, Any]  # by dotted name

# such as optim.optimizer.init_args.momentum, or env.wrappers.0.init_args.scale
_INSIDE_A_CLASS = re.compile(
    r"(?P<key>[\w.]+?)(\.(?P<index>\d{1,9}))?(\.init_args(\.(?P<argument>\w+(\.\w+)*))?)?"
)


def key_name(name: str) -> str:
    """The key that a setting belongs to: its own name, unless it is an argument of a class."""
    match = _INSIDE_A_CLASS.fullmatch(name) if ".init_args." in name else None
    return match["key"] if match else name


def only(section: type[Section], settings: Mapping[str, Any]) -> Settings:
    return {name: value for name, value in settings.items() if key_name(name) in keys(section)}


def spelled(settings: Settings) -> str:
    """As in `explore.c=0.3, explore.rule=ucb`."""
    as_json = json.JSONEncoder(ensure_ascii=False, skipkeys=True).encode
    return ", ".join(f"{k}={v if isinstance(v, str) else as_json(v)}" for k, v in settings.items())


def flatten(section: type[Section], tree: Mapping[str, Any]) -> Settings:
    """Nested or dotted keys as dotted ones. Refuses those that are unknown or given twice."""
    flat: Settings = {}
    for name, value in _leaves(section, _built_in(tree), ""):
        if name not in flat:
            flat[name] = value
        elif keys(section)[key_name(name)].is_mapping and not flat[name].keys() & value:
            flat[name] = flat[name] | value
        else:
            raise SettingError(name, "is repeated; keep one")
    return flat


def by_entry(section: type[Section], settings: Settings) -> Settings:
    """`settings`, with each entry of a mapping such as `env.kwargs` under a name of its own."""
    entries: Settings = {}
    for name, value in settings.items():
        if keys(section)[key_name(name)].is_mapping:
            entries |= {f"{name}.{entry}": item for entry, item in value.items()}
        else:
            entries[name] = value
    return entries


def laid_over(section: type[Section], lower: Settings, upper: Settings) -> Settings:
    """A mapping adds to the lower one, unless it is empty. Any other value replaces the lower."""
    merged = {name: value for name, value in lower.items() if key_name(name) not in upper}
    for name, value in upper.items():
        adds = keys(section)[key_name(name)].is_mapping and value
        merged[name] = lower.get(name, {}) | value if adds else value
    return merged


def nested(section: type[Section], settings: Settings) -> dict[str, Any]:
    """The tree that a section is built from, with each argument put into its class."""
    values = {name: value for name, value in settings.items() if name in keys(section)}
    for name in (name for name in settings if name not in keys(section)):
        owner = key_name(name)
        key = keys(section)[owner]
        values[owner] = _with_argument(key, values.get(owner, key.default), name, settings[name])
    tree: dict[str, Any] = {}
    for name, value in values.items():
        *parents, last = name.split(".")
        _branch(tree, parents)[last] = value
    return tree


def _with_argument(key: Key, value: Any, name: str, argument: Any) -> Any:
    """`value`, which names a class or lists several, with the argument `name` set."""
    match = _INSIDE_A_CLASS.fullmatch(name)
    assert match
    try:
        classes = copy.deepcopy(key.read(value) if key.is_list else [key.read(value)])
    except ValueError as error:
        raise SettingError(match["key"], str(error)) from None
    index = int(match["index"] or 0)
    if match["index"] is None and len(classes) > 1:
        example = f"{match['key']}.0.init_args.{match['argument']}"
        raise SettingError(name, f"must say which class of the list it is for, as in {example}")
    if index >= len(classes) or not code_name(classes[index]):
        raise SettingError(name, f"has no class to go to, since {match['key']} is {shown(value)}")
    classes[index] = class_spec(classes[index])
    *parents, last = match["argument"].split(".")
    _branch(classes[index]["init_args"], parents)[last] = argument
    return classes if key.is_list else classes[0]


def _branch(tree: dict[str, Any], path: list[str]) -> dict[str, Any]:
    for part in path:
        if not isinstance(tree.get(part), dict):
            tree[part] = {}
        tree = tree[part]
    return tree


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
        match = _INSIDE_A_CLASS.fullmatch(name)
        takes_class = match and match["key"] in known and ClassSpec in known[match["key"]].kinds
        if name == "env.id" and str(value).startswith("{"):
            yield from _environment_class(value)
        elif name in known and not (takes_class and _has_only_arguments(value)):
            yield name, _mapping(name, value) if known[name].is_mapping else value
        elif parent in known and known[parent].is_mapping:
            yield parent, {last: _entry(name, value)}
        elif takes_class and match and match["argument"]:
            yield name, _entry(name, value)
        elif takes_class or any(key.startswith(f"{name}.") for key in known):
            yield from _leaves(section, _mapping(name, value), f"{name}.")
        else:
            raise unknown_key(section, name)


def _environment_class(value: Any) -> Iterator[tuple[str, Any]]:
    """`env.id: {class_path, init_args}` stands for `env.id` and `env.kwargs`."""
    try:
        spec = class_spec(value)
    except ValueError as error:
        raise SettingError("env.id", str(error)) from None
    yield "env.id", spec["class_path"]
    if spec["init_args"]:
        yield "env.kwargs", spec["init_args"]


def _has_only_arguments(value: Any) -> bool:
    """Whether it changes the arguments of a class that an earlier layer has named."""
    if not (isinstance(value, dict) and value):
        return False
    return all(item and re.match(r"init_args|\d", str(name)) for name, item in value.items())


def _entry(name: str, value: Any) -> Any:
    """A flag gives even a list or a mapping as text."""
    is_yaml = isinstance(value, Plain) and value.startswith(("[", "{", "'", '"'))
    return yaml_io.parse(value, name) if is_yaml else value


def _mapping(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, Plain):
        value = yaml_io.parse(value, name)
    if is_null(value):
        return {}
    if not isinstance(value, Mapping):
        raise SettingError(
            name, f"must hold keys and their values, as in {{name: 3}}, not {shown(value)}"
        )
    return dict(value)
