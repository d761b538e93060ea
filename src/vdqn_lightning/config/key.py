"""One config key: what it means, which values it takes, and how a value is read."""

import functools
import os
import re
import types
import typing
from dataclasses import dataclass
from typing import Any, TypedDict

from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.scalars import (
    Plain,
    infer,
    is_null,
    shown,
    to_count,
    to_number,
    to_truth,
)

_MODULE_AND_NAME = re.compile(r"[\w.]+:\w+")
_THOUSANDS = re.compile(r"(?<![^,])[1-9]\d{0,2},0\d\d\b")  # such as 1,024
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class ClassSpec(TypedDict):
    """A class or a function with its arguments. Reading one imports nothing."""

    class_path: str  # module:name
    init_args: dict[str, Any]


def code_name(value: str | ClassSpec | None) -> str | None:
    """The `module:name` that a key's value names, or None for a built-in choice."""
    name = value["class_path"] if isinstance(value, dict) else value
    return name if name and ":" in name else None


@dataclass(frozen=True)
class Key:
    """For a list, the bounds and the choices hold for each item."""

    type: Any  # the field's annotation, one of those that `Section` lists
    default: Any
    help: str
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    choices: tuple[str, ...] = ()
    plugin: bool = False  # whether its text may be `module:name`

    @functools.cached_property
    def is_mapping(self) -> bool:
        return typing.get_origin(self.type) is dict

    @functools.cached_property
    def takes_code(self) -> bool:
        return self.plugin or ClassSpec in (self.type, *typing.get_args(self.type))

    @property
    def allowed(self) -> tuple[str, ...]:
        return (*self.choices, "module:name") if self.choices and self.takes_code else self.choices

    @property
    def default_text(self) -> str:
        """The default as a user would type it."""
        is_long = type(self.default) is int and self.default >= 10_000
        return f"{self.default:_}" if is_long else yaml_io.inline(infer(self.default))

    def read(self, value: Any, hint: Any = None) -> Any:
        """`value` in this key's type, or in `hint`, a part of it. A `ValueError` says why not."""
        hint = hint or self.type
        if self.plugin and hint is not str:
            return self._code(value)
        if hint in (int, float):
            return self._bounded(to_count(value) if hint is int else to_number(value))
        if hint is str:
            return self._text(value)
        if hint is bool:
            return to_truth(value)
        if hint is Any:
            return value
        if hint is ClassSpec:
            return class_spec(value)
        first, second = typing.get_args(hint)
        if second is ...:
            return tuple(self.read(item, first) for item in _items(value, first))
        if second is types.NoneType:
            # Only a key that holds text can mean the quoted word "None".
            word = Plain(value) if isinstance(value, str) and first is not str else value
            return None if is_null(word) else self.read(value, first)
        if second is ClassSpec:
            names_class = isinstance(value, dict) or re.search("[:.]", str(value))
            return class_spec(value) if names_class else self._text(value)
        return _arguments(value)

    def _code(self, value: Any) -> str | ClassSpec | None:
        if not self.choices and is_null(value):
            return None
        if self.choices and not is_spec(value):
            return self._text(value)
        spec = class_spec(value)
        return spec if spec["init_args"] else spec["class_path"]

    def _bounded(self, number: float) -> float:
        if self.at_least is not None and number < self.at_least:
            raise ValueError(f"must be at least {self.at_least:,}, not {number}")
        if self.above is not None and number <= self.above:
            raise ValueError(f"must be above {self.above:,}, not {number}")
        if self.at_most is not None and number > self.at_most:
            raise ValueError(f"must be at most {self.at_most:,}, not {number}")
        return number

    def _text(self, value: Any) -> str:
        if "none" in self.choices and is_null(Plain(value)):
            return "none"
        if is_null(value) and not self.choices:
            raise ValueError("needs a value")
        if isinstance(value, bool) or not isinstance(value, str | int | os.PathLike):
            raise ValueError(f"must be text, not {shown(value)}")
        text = str(value)
        if _UNPRINTABLE.search(text):
            raise ValueError(f"must be one line of printable text, not {shown(text)}")
        if not self.choices or (self.plugin and _MODULE_AND_NAME.fullmatch(text)):
            return text
        if text.strip().lower() in self.choices:
            return text.strip().lower()
        raise ValueError(f"must be one of {', '.join(self.allowed)}; not {shown(text)}")


def _items(value: Any, item_hint: Any) -> list[Any]:
    """A list, `[a, b]` or `a,b` from a flag, or one item alone."""
    if isinstance(value, str) and item_hint in (int, float):
        value = Plain(value)  # Quotes change nothing where no item is text.
    if is_null(value):
        return []
    if isinstance(value, Plain):
        text = value.strip()
        bracketed = text.startswith("[") and text.endswith("]")
        value = yaml_io.parse(text if bracketed else f"[{text}]", "as a list")
    items = list(value) if isinstance(value, list | tuple | range) else [value]
    if item_hint in (int, float) and (found := _THOUSANDS.search(",".join(map(str, items)))):
        raise ValueError(f"is a list, so {found[0]} would be two numbers. Leave out the comma")
    return items


def _arguments(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"must be a mapping such as {{size: 10}}, not {shown(value)}")
    for name in value:
        if not str(name).isidentifier():
            raise ValueError(f"has {shown(name)} for a name. Write {{size: 10}}, with the space")
    return {str(name): infer(item) for name, item in value.items()}


def is_spec(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, Plain) and value.startswith("{"))


def class_spec(value: Any) -> ClassSpec:
    if isinstance(value, Plain) and value.startswith("{"):
        value = yaml_io.parse(value, "as a mapping")
    given = {"class_path": value} if isinstance(value, str) else value
    if isinstance(given, dict) and given.keys() <= {"class_path", "init_args"}:
        path, arguments = str(given.get("class_path")), infer(given.get("init_args")) or {}
        if ":" not in path:  # This is LightningCLI's spelling, module.Class.
            path = ":".join(path.rsplit(".", 1))
        if _MODULE_AND_NAME.fullmatch(path) and isinstance(arguments, dict):
            return {"class_path": path, "init_args": arguments}
    raise ValueError(
        "takes `module:Class` or `{class_path: module:Class, init_args: {...}}`, "
        f"not {shown(value)}"
    )
