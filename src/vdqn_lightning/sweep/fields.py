"""Reading the mappings of a sweep file."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from vdqn_lightning.config.scalars import infer, shown, to_count
from vdqn_lightning.core.errors import InputError, nearest

Reader = Callable[[Any], Any]  # converts a value, or raises ValueError with the problem


def read_fields(
    where: str, given: object, readers: Mapping[str, Reader], required: Iterable[str] = ()
) -> dict[str, Any]:
    """Convert each field by its reader. `where` is the mapping's dotted place in the file."""
    if not isinstance(given, dict):
        raise InputError(f"{where} must hold `key: value` lines, not {shown(given)}.")
    prefix = f"{where}." if where else ""
    fields = {}
    for name, value in given.items():
        if name not in readers:
            hint = nearest(name, readers) or f" The keys: {', '.join(readers)}."
            raise InputError(f"{prefix}{name[:80]} is not a key here.{hint}")
        try:
            fields[str(name)] = readers[name](value)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{prefix}{name} {error}.") from None
    for name in required:
        if name not in fields:
            raise InputError(f"{prefix}{name} is missing.")
    return fields


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {shown(value)}")
    return str(value)


def number(value: object) -> float:
    """An int or a float, as it is written: W&B tells them apart."""
    read = infer(value)
    if isinstance(read, bool) or not isinstance(read, int | float):
        raise ValueError(f"must be a number, not {shown(value)}")
    return read


def above(limit: float, read: Reader = number) -> Reader:
    def reader(value: object) -> float:
        if (found := read(value)) <= limit:
            raise ValueError(f"must be above {limit}, not {found}")
        return found

    return reader


def one_of(*choices: str) -> Reader:
    def reader(value: object) -> str:
        if value not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}; not {shown(value)}")
        return str(value)

    return reader


def list_of(read: Reader) -> Reader:
    def reader(value: object) -> list[Any]:
        if not isinstance(value, list) or not value:
            raise ValueError(f"must be a list with at least one item, not {shown(value)}")
        return [read(item) for item in value]

    return reader


positive_count = above(0, to_count)
