"""Writes a report's files. It replaces an earlier report, and never a file of the user's."""

import os
from collections.abc import Mapping
from pathlib import Path

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.system.files import replace_text, replacing

MANIFEST = ".vdqn-report"  # It lists the files that a report wrote, one a line.


def require_free(folder: Path, names: set[str]) -> set[str]:
    """Refuse a folder in which `names` would replace other files. Gives the earlier report's."""
    try:
        present = {entry.name for entry in folder.iterdir()}
        manifest = (folder / MANIFEST).read_bytes() if MANIFEST in present else b""
    except FileNotFoundError:
        return set()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Check --out.") from error
    earlier = present.intersection(os.fsdecode(manifest).split())
    if foreign := sorted((names & present) - earlier):
        raise InputError(
            f"{folder / foreign[0]} was not written by a report, and would be replaced. "
            "Move it, or choose another --out."
        )
    return earlier


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    earlier = require_free(folder, set(files))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for stale in earlier - files.keys():
            (folder / stale).unlink()
        # The list is written first, so that a report that is cut short can be written again.
        replace_text(folder / MANIFEST, "".join(f"{name}\n" for name in files))
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Check --out.") from error
    for name, content in files.items():
        with replacing(folder / name) as file:
            file.write(content)
