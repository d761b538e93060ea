"""Frozen dataclasses whose fields convert and check themselves, however they were built."""

import dataclasses
import functools
import operator
import typing
from collections.abc import Callable, Mapping
from typing import Any

from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.key import Key
from vdqn_lightning.config.scalars import infer, shown
from vdqn_lightning.core.errors import InputError, nearest


class SettingError(InputError):
    """A bad value. Each section that the error leaves puts its own name in front of `key`."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key} {problem}" + ("" if problem.endswith((".", "?")) else "."))
        self.key = key
        self.problem = problem

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.key, self.problem)


def setting(default: Any, help: str, **limits: Any) -> Any:
    """Declare a key; `limits` are the fields of `Key`."""
    metadata = {"default": default, "help": help, **limits}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata, hash=False)
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Section:
    """Base of every config class.

    A field is another `Section`, or a `setting()` of type `int`, `float`, `bool`, `str`,
    `ClassSpec`, `str | ClassSpec` (a choice or a class), `X | None`, `tuple[X, ...]`,
    `dict[str, Any]` or `Any` (a tree that is left as it was read).
    """

    def __post_init__(self) -> None:
        for name, member in _members(type(self)).items():
            value = getattr(self, name)
            try:
                value = member.read(value) if isinstance(member, Key) else _section(member, value)
            except SettingError as error:
                raise SettingError(f"{name}.{error.key}", error.problem) from None
            except ValueError as error:
                raise SettingError(name, str(error)) from None
            object.__setattr__(self, name, value)
        self.check()

    def check(self) -> None:
        """Raise `SettingError` where the keys contradict each other."""

    def to_dict(self) -> dict[str, Any]:
        """The whole tree, in types that YAML and JSON hold."""
        values = {name: getattr(self, name) for name in _members(type(self))}
        return {k: v.to_dict() if isinstance(v, Section) else infer(v) for k, v in values.items()}

    def to_flat(self) -> dict[str, Any]:
        """Every key by its dotted name."""
        return {name: infer(operator.attrgetter(name)(self)) for name in keys(type(self))}

    def to_yaml(self) -> str:
        return yaml_io.dump(self.to_dict())


def _section(section: type, value: object) -> object:
    if isinstance(value, section):
        return value
    if not isinstance(value, Mapping):
        raise ValueError(f"must be a section of keys, not {shown(value)}")
    for name in value.keys() - _members(section).keys():
        raise SettingError(name, f"is not a key.{nearest(name, _members(section))}")
    return section(**value)


def _find_members(section: type) -> Mapping[str, Key | type]:
    """The section's own keys and the sections in it."""
    hints = typing.get_type_hints(section)
    return {
        f.name: Key(hints[f.name], **f.metadata) if f.metadata else hints[f.name]
        for f in dataclasses.fields(section)
    }


def _find_keys(section: type) -> Mapping[str, Key]:
    """The keys at any depth, by their dotted names."""
    found = {}
    for name, member in _members(section).items():
        if isinstance(member, Key):
            found[name] = member
        else:
            found |= {f"{name}.{inner}": key for inner, key in keys(member).items()}
    return found


# These are no decorators, because mypy does not take a dataclass's type for hashable.
_members: Callable[[type], Mapping[str, Key | type]] = functools.cache(_find_members)
keys: Callable[[type], Mapping[str, Key]] = functools.cache(_find_keys)
