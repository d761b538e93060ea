"""Lists, counts and users' text inside sentences."""

import math
from collections.abc import Iterable


def listed(names: Iterable[str], most: int = 6) -> str:
    everything = list(names)
    more = f" and {len(everything) - most:,} more" if len(everything) > most else ""
    return ", ".join(everything[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def decimals(*numbers: float) -> int:
    """The decimal places that show the largest of `numbers` to three digits. NaN is skipped."""
    largest = max((abs(number) for number in numbers if abs(number) > 0), default=1)
    return max(0, 2 - math.floor(math.log10(max(largest, 1e-9))))


def printable(text: str) -> str:
    """Spell out control characters, and the bytes of a file name that are not UTF-8."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
