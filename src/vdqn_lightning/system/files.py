"""Writes that a crash cannot leave half done."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vdqn_lightning.core.errors import InputError

PARTIAL_SUFFIX = ".partial"


def absolute(path: str | os.PathLike[str]) -> Path:
    """With `~` written out, and safe from a later change of the working folder."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 - never raises


def check_output_path(given: str | os.PathLike[str], noun: str, suffixes: Collection[str]) -> Path:
    """The absolute path, if a file with one of these endings can be written there."""
    path = absolute(given)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"The {noun}'s name must end in {', '.join(suffixes)}; not {path.name!r}.")
    if not os.path.isdir(path.parent) or os.path.isdir(path):  # noqa: PTH112 - never raises
        raise InputError(f"Cannot write the {noun} {path}: name a file in a folder that exists.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write the {noun} {path}: its folder is read-only.")
    return path


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put `path` into an OSError: a failed write() or fsync() names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only once the bytes are on the disk."""
    aside = path.with_name(path.name + PARTIAL_SUFFIX)
    with naming(path):
        try:
            aside.unlink(missing_ok=True)
            with aside.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)
    sync(path.parent)


def replace_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def sync(path: Path) -> None:
    """Flush a file's bytes, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with naming(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
