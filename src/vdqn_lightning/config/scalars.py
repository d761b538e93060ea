"""Counts and numbers as people type them."""

import math
import numbers
import re
from decimal import Decimal
from typing import Any


class Plain(str):
    """Unquoted text from a file or a flag. The key's type decides what it means."""

    __slots__ = ()


_NUMBER = re.compile(
    r"([+-]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?) ?([kmb]?)", re.I | re.A
)
_FRACTION = re.compile(r"(\d{1,9})/([1-9]\d{0,8})", re.A)
_SCALE = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_NOT_FINITE = re.compile(r"[+-]?\.?(nan|inf|infinity)", re.I)
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_MAX_DIGITS = 100


def shown(value: object) -> str:
    """A user's value, short enough to quote in a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def is_null(value: object) -> bool:
    return value is None or (
        isinstance(value, Plain) and value.strip().lower() in ("", "~", "null", "none")
    )


def _decimal(value: object, wanted: str) -> Decimal:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        value = str(value)
    if isinstance(value, str) and len(value) <= _MAX_DIGITS:
        if match := _NUMBER.fullmatch(value.strip()):
            return Decimal(match[1]) * _SCALE[match[2].lower()]
        if match := _FRACTION.fullmatch(value.strip()):
            return Decimal(match[1]) / Decimal(match[2])
    raise ValueError(f"must be {wanted}, not {shown(value)}")


def to_count(value: object) -> int:
    number = _decimal(value, "a whole number such as 1000000, 1e6 or 1M")
    if number != number.to_integral_value():
        raise ValueError(f"must be a whole number, not {value}")
    if abs(number) >= 2**63:
        raise ValueError(f"is too large: {value}")
    return int(number)


def to_number(value: object) -> float:
    number = float(_decimal(value, "a finite number such as 0.5 or 1e-4"))
    if not math.isfinite(number):
        raise ValueError(f"is too large: {value}")
    return number


def infer(value: object) -> Any:
    """Give types to a tree whose keys declare none, such as `env.kwargs`."""
    if isinstance(value, dict):
        return {infer(key): infer(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [infer(item) for item in value]
    if isinstance(value, Plain):
        return _infer_plain(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else to_number(value)
    if value is None or type(value) in (bool, str):
        return value
    raise ValueError(f"can hold only numbers, text, lists and mappings, not {shown(value)}")


def _infer_plain(text: Plain) -> object:
    if is_null(text):
        return None
    if text.lower() in _TRUTH:  # as text, "no" would pass for true
        return _TRUTH[text.lower()]
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"must hold finite numbers, not {text}")
    if len(text) > _MAX_DIGITS or not (match := _NUMBER.fullmatch(text)):
        return str(text)
    number = _decimal(text, "a number")
    written_as_float = "." in text and not match[2]
    is_count = number == number.to_integral_value() and not written_as_float
    return int(number) if is_count else to_number(text)
