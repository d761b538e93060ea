"""Lists, counts and users' text inside sentences."""

from collections.abc import Iterable


def listed(names: Iterable[str], most: int = 6) -> str:
    everything = list(names)
    more = f" and {len(everything) - most:,} more" if len(everything) > most else ""
    return ", ".join(everything[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def printable(text: str) -> str:
    """Spell out control characters, and the bytes of a file name that are not UTF-8."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
