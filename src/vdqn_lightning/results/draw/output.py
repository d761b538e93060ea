"""Writes a report's files. It replaces an earlier report, and never a file of the user's."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results.read.folders import MANIFEST
from vdqn_lightning.results.read.runs import METRICS
from vdqn_lightning.system.files import replace_text, replacing

# Every name that a report may give a file.
REPORT_FILE = re.compile(
    r"index\.html"
    r"|(verdicts|(method_)?ranking|summary(_own_games)?|comparisons|other_environments|settings"
    r"|scores|curves|runs|left_out|videopinball|table\d_\w+)\.(csv|tex)"
    rf"|(fig\d_.+|improvement_.+|differences|aggregates|performance_profiles|{'|'.join(METRICS)})"
    r"\.(png|pdf)"
)


def require_writable(folder: Path, names: set[str] | None = None) -> set[str]:
    """Refuse a folder that cannot take `names`, or any report's. Gives the earlier report's."""
    try:
        nearest = next(filter(os.path.lexists, (folder, *folder.absolute().parents)))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(f"Cannot write to {nearest}: it is no writable folder. Check --out.")
        present = {entry.name for entry in folder.iterdir()} if nearest == folder else set()
        manifest = (folder / MANIFEST).read_bytes() if MANIFEST in present else b""
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Check --out.") from error
    earlier = present.intersection(os.fsdecode(manifest).split())
    replaced = names & present if names else set(filter(REPORT_FILE.fullmatch, present))
    if foreign := sorted(replaced - earlier):
        raise InputError(
            f"{folder / foreign[0]} was not written by a report, and would be replaced. "
            "Move it, or choose another --out."
        )
    return earlier


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    earlier = require_writable(folder, set(files))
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
