"""Frozen dataclasses whose fields convert and check themselves, however they were built."""

import dataclasses
import functools
import os
import re
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from vdqn_lightning.config import scalars, yaml_io
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.core.errors import InputError, nearest

PLUGIN = re.compile(r"[\w.]+:\w+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")  # and undecodable bytes


class SettingError(InputError):
    """A bad value. `key` grows by its section's name as the error travels outward."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key} {problem}" + ("" if problem.endswith((".", "?")) else "."))
        self.key = key
        self.problem = problem

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.key, self.problem)


@dataclass(frozen=True)
class Rule:
    """What a key means and which values it takes. For a list, the bounds hold for each item."""

    help: str
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    choices: tuple[str, ...] = ()
    plugin: bool = False  # also takes `module:name`

    @property
    def allowed(self) -> tuple[str, ...]:
        return (*self.choices, "module:name") if self.plugin else self.choices


def setting(default: Any, help: str, **limits: Any) -> Any:
    """Declare a key; `limits` are the fields of `Rule`."""
    metadata = {"rule": Rule(help, **limits)}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata, hash=False)
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Key:
    """One leaf of a section tree."""

    name: str  # dotted
    type: Any
    default: Any
    rule: Rule

    @property
    def is_mapping(self) -> bool:
        return typing.get_origin(self.type) is dict

    @property
    def default_text(self) -> str:
        """The default as a user would type it."""
        if type(self.default) is int:
            return f"{self.default:_}" if self.default >= 10_000 else str(self.default)
        return yaml_io.inline(_plain(self.default))


@dataclass(frozen=True)
class Section:
    """Base of every config class.

    A field is another `Section`, or a `setting()` of type `int`, `float`, `bool`, `str`,
    `X | None`, `tuple[X, ...]`, `dict[str, Any]` or `Any` (a tree that is left as it was read).
    """

    def __post_init__(self) -> None:
        hints = _hints(type(self))
        for field in dataclasses.fields(self):
            value, hint = getattr(self, field.name), hints[field.name]
            if _is_section(hint):
                if not isinstance(value, hint):
                    object.__setattr__(self, field.name, _subsection(field.name, hint, value))
                continue
            try:
                object.__setattr__(self, field.name, _convert(value, hint, field.metadata["rule"]))
            except ValueError as error:
                raise SettingError(field.name, str(error)) from None
        self.check()

    def check(self) -> None:
        """Raise `SettingError` where the keys contradict each other."""

    def to_dict(self) -> dict[str, Any]:
        """The whole tree, in types that YAML and JSON hold."""
        return {f.name: _plain(getattr(self, f.name)) for f in dataclasses.fields(self)}

    def to_flat(self) -> dict[str, Any]:
        """Every key by its dotted name."""
        return {
            name: _plain(functools.reduce(getattr, name.split("."), self))
            for name in keys(type(self))
        }

    def to_yaml(self) -> str:
        return yaml_io.dump(self.to_dict())


def _keys(section: type) -> Mapping[str, Key]:
    return {key.name: key for key in _walk(section, "")}


# Not decorators: mypy does not take a dataclass's type for hashable.
keys: Callable[[type], Mapping[str, Key]] = functools.cache(_keys)
_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def _walk(section: type, prefix: str) -> Iterator[Key]:
    for field in dataclasses.fields(section):
        hint = _hints(section)[field.name]
        if _is_section(hint):
            yield from _walk(hint, f"{prefix}{field.name}.")
        else:
            factory = field.default_factory
            default = field.default if factory is dataclasses.MISSING else factory()
            yield Key(prefix + field.name, hint, default, field.metadata["rule"])


def _is_section(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Section)


def _subsection(name: str, section: type, values: object) -> object:
    if not isinstance(values, Mapping):
        raise SettingError(name, f"must be a section of keys, not {shown(values)}")
    try:
        for key in values.keys() - _hints(section).keys():
            raise SettingError(key, f"is not a key.{nearest(key, _hints(section))}")
        return section(**values)
    except SettingError as error:
        raise SettingError(f"{name}.{error.key}", error.problem) from None


def _plain(value: Any) -> Any:
    if isinstance(value, Section):
        return value.to_dict()
    return scalars.infer(value)


def _convert(value: Any, hint: Any, rule: Rule) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        return value
    if origin in (types.UnionType, typing.Union):
        # Only a key that holds text can mean the quoted word "None".
        null = is_null(Plain(value) if isinstance(value, str) and str not in arguments else value)
        return None if null else _convert(value, arguments[0], rule)
    if origin is tuple:
        return tuple(_convert(item, arguments[0], rule) for item in _items(value, arguments[0]))
    if origin is dict:
        if not isinstance(value, dict):
            raise ValueError(f"must be a mapping such as {{size: 10}}, not {shown(value)}")
        for name in value:
            if not str(name).isidentifier():
                raise ValueError(
                    f"has {shown(name)} for a name. Write {{size: 10}}, with the space"
                )
        return {str(name): scalars.infer(item) for name, item in value.items()}
    if hint is str:
        return _text(value, rule)
    if hint is bool:
        return scalars.to_truth(value)
    readers: dict[type, Callable[[object], float]] = {
        int: scalars.to_count,
        float: scalars.to_number,
    }
    return _bounded(readers[hint](value), rule)


def _items(value: Any, item_hint: Any) -> list[Any]:
    """A list, `[a, b]` or `a,b` from a flag, or one item alone."""
    if isinstance(value, str) and item_hint in (int, float):
        value = Plain(value)  # quotes change nothing where no item is text
    if is_null(value):
        return []
    if isinstance(value, Plain):
        text = value.strip()
        bracketed = text.startswith("[") and text.endswith("]")
        value = yaml_io.parse(text if bracketed else f"[{text}]", "as a list")
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _text(value: Any, rule: Rule) -> str:
    if "none" in rule.choices and is_null(Plain(value)):
        return "none"
    if is_null(value) and not rule.choices:
        raise ValueError("needs a value")
    if isinstance(value, bool) or not isinstance(value, str | int | os.PathLike):
        raise ValueError(f"must be text, not {shown(value)}")
    text = str(value)
    if _CONTROL.search(text):
        raise ValueError(f"must be one line of printable text, not {shown(text)}")
    if not (rule.choices or rule.plugin) or (rule.plugin and PLUGIN.fullmatch(text)):
        return text
    if text.strip().lower() in rule.choices:
        return text.strip().lower()
    raise ValueError(f"must be one of {', '.join(rule.allowed)}; not {shown(text)}")


def _bounded(number: float, rule: Rule) -> float:
    if rule.at_least is not None and number < rule.at_least:
        raise ValueError(f"must be at least {rule.at_least:,}, not {number}")
    if rule.above is not None and number <= rule.above:
        raise ValueError(f"must be above {rule.above:,}, not {number}")
    if rule.at_most is not None and number > rule.at_most:
        raise ValueError(f"must be at most {rule.at_most:,}, not {number}")
    return number
