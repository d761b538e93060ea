"""Frozen pydantic dataclasses whose errors are one sentence that names the key."""

import dataclasses
import operator
from typing import Any, ClassVar, dataclass_transform, get_type_hints

import pydantic

from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.key import Key
from vdqn_lightning.config.scalars import infer, shown
from vdqn_lightning.core.errors import InputError, nearest

_BOUNDS = ("ge", "gt", "le", "lt", "min_length", "max_length")
_PROBLEMS = {  # by pydantic's type of error, where its own words are not as plain
    "greater_than_equal": "must be at least {ge:,.12g}, not {value}",
    "greater_than": "must be above {gt:,.12g}, not {value}",
    "less_than_equal": "must be at most {le:,.12g}, not {value}",
    "value_error": "{error}",
}


class SettingError(InputError):
    """A bad value. A section's `check` names the key as seen from that section."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key} {problem}" + ("" if problem.endswith((".", "?")) else "."))
        self.key, self.problem = key, problem

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.key, self.problem)


def setting(default: Any, help: str, **marks: Any) -> Any:
    """Declare a key. `marks` are those of `Key`, and pydantic's bounds, such as `ge` and `le`."""
    bounds = {name: marks.pop(name) for name in _BOUNDS if name in marks}
    metadata = {"description": help, "marks": marks, **bounds}
    if default == {}:
        return dataclasses.field(default_factory=dict, metadata=metadata, hash=False)
    return dataclasses.field(default=default, metadata=metadata)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Section:
    """Base of every config class. A field is a `setting()` or another `Section`."""

    _keys: ClassVar[dict[str, Key]]

    def __init_subclass__(cls: Any) -> None:
        pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config={"extra": "forbid"})
        cls._keys, hints, validate = {}, get_type_hints(cls), cls.__init__
        for field in dataclasses.fields(cls):
            name, hint = field.name, hints[field.name]
            if field.metadata:
                default = {} if field.default_factory is dict else field.default
                help, marks = field.metadata["description"], field.metadata["marks"]
                cls._keys[name] = Key(hint, default, help, **marks)
            else:
                cls._keys |= {f"{name}.{inner}": key for inner, key in keys(hint).items()}

        def initialize(self: Section, /, **values: Any) -> None:
            try:
                validate(self, **values)
            except pydantic.ValidationError as errors:
                raise _in_words(cls, errors.errors()[0]) from None

        cls.__init__ = initialize

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _read(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        return cls._keys[info.field_name].read(value) if info.field_name in cls._keys else value

    def __post_init__(self) -> None:
        self.check()

    def check(self) -> None:
        """Raise `SettingError` where the keys contradict each other."""

    def to_dict(self: Any) -> dict[str, Any]:
        """The whole tree, as plain data."""
        return {f.name: _as_data(getattr(self, f.name)) for f in dataclasses.fields(self)}

    def to_flat(self) -> dict[str, Any]:
        """Every key by its dotted name."""
        return {name: _as_data(operator.attrgetter(name)(self)) for name in self._keys}

    def to_yaml(self) -> str:
        return yaml_io.dump(self.to_dict())


def _as_data(value: Any) -> Any:
    """A key that lists things gives a list. A tuple among a user's arguments stays a tuple."""
    if type(value) in (int, float, bool):  # Most values are, and `infer` would be slow.
        return value
    if isinstance(value, Section):
        return value.to_dict()
    return infer(list(value) if isinstance(value, tuple) else value)


def keys(section: type[Section]) -> dict[str, Key]:
    """The keys at any depth, by their dotted names."""
    return section._keys


def unknown_key(section: type[Section], name: str) -> SettingError:
    known = list(keys(section))
    hint = nearest(name, [*known, *(key.rpartition(".")[0] for key in known if "." in key)])
    if elsewhere := [key for key in known if key.rpartition(".")[2] == name.rpartition(".")[2]]:
        hint = f" Did you mean {' or '.join(elsewhere)}?"
    return SettingError(name[:80], f"is not a key.{hint}")


def _in_words(section: type[Section], error: Any) -> InputError:
    place, context = ".".join(map(str, error["loc"])), error.get("ctx", {})
    if error["type"] == "unexpected_keyword_argument":
        return unknown_key(section, place)
    if isinstance(cause := context.get("error"), SettingError):
        return SettingError(f"{place}.{cause.key}".lstrip("."), cause.problem)
    if not place:
        return InputError(cause)
    # The place goes on past the key, to an item of a list or to one side of a union.
    name = next((key for key in keys(section) if place.startswith(f"{key}.")), place)
    words = _PROBLEMS.get(error["type"], "cannot be {value}: {msg}")
    return SettingError(name, words.format(value=shown(error["input"]), **error, **context))
