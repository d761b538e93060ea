"""Counts and numbers as people type them."""

import ast
import numbers
import re
import sys
from fractions import Fraction
from typing import Any


class Plain(str):
    """Unquoted text from a file or a flag. The key's type decides what it means."""


_DECIMAL = r"[+-]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?"
_NUMBER = re.compile(rf"(?=.{{1,100}}\Z)({_DECIMAL}|\d+/[1-9]\d*) ?([kmb]?)", re.I | re.A)
_SCALE = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_NOT_FINITE = re.compile(r"[+-]?\.?(nan|inf|infinity)", re.I)
_NULL = ("", "~", "null", "none")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def shown(value: object) -> str:
    """A user's value, short enough to quote in a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, Plain) and value.strip().lower() in _NULL)


def _exact(value: object, wanted: str, limit: float) -> Fraction:
    if not (match := _NUMBER.fullmatch(str(value).strip())):
        raise ValueError(f"must be {wanted}, not {shown(value)}")
    if abs(number := Fraction(match[1]) * _SCALE[match[2].lower()]) > limit:
        raise ValueError(f"is too large: {value}")
    return number


def to_count(value: object) -> int:
    number = _exact(value, "a whole number such as 1000000, 1e6 or 1M", 2**63 - 1)
    if number.denominator != 1:
        raise ValueError(f"must be a whole number, not {value}")
    return int(number)


def to_number(value: object) -> float:
    return float(_exact(value, "a finite number such as 0.5 or 1e-4", sys.float_info.max))


def infer(value: object) -> Any:
    """Give types to a tree whose keys declare none, such as `env.kwargs`."""
    if isinstance(value, dict):
        return {infer(key): infer(item) for key, item in value.items()}
    if isinstance(value, list):
        return [infer(item) for item in value]
    if isinstance(value, tuple):
        return tuple(infer(item) for item in value)
    if isinstance(value, Plain):
        return _infer_plain(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else to_number(value)
    if value is None or type(value) in (bool, str):
        return value
    raise ValueError(f"can hold only numbers, text, lists, tuples and mappings, not {shown(value)}")


def _to_tuple(text: str) -> object:
    try:
        return infer(ast.literal_eval(text))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ValueError(
            f"holds {shown(text)}, which is no tuple such as (2, 'a'). If it is text, quote it"
        ) from None


def _infer_plain(text: Plain) -> object:
    if is_null(text):
        return None
    if text.lower() in _TRUTH:  # as text, "no" would pass for true
        return _TRUTH[text.lower()]
    if text.startswith("(") and ("," in text or text == "()" or ")" not in text):
        return _to_tuple(text)
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"must hold finite numbers, not {text}")
    if "/" in text or not (match := _NUMBER.fullmatch(text)):
        return str(text)
    number = _exact(text, "a number", sys.float_info.max)
    written_as_float = "." in text and not match[2]
    return float(number) if written_as_float or number.denominator != 1 else int(number)
