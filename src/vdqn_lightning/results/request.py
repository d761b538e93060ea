"""Checks of a report that can be made before the runs exist."""

import os
import re
from pathlib import Path

from vdqn_lightning.config.scalars import shown, to_count
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results.output import require_free
from vdqn_lightning.results.references import read_references
from vdqn_lightning.results.runs import SCORES

# Every name that a report may give a file.
REPORT_FILE = re.compile(
    r"index\.html"
    r"|(verdicts|ranking|summary|summary_own_games|comparisons|other_environments|settings|scores"
    r"|curves|runs|left_out|videopinball|table\d_\w+)\.(csv|tex)"
    r"|(fig\d_.+|improvement_.+|aggregates|performance_profiles|sigma|exploration_rate)\.(png|pdf)"
)


def check_options(score_by: str | None, reference: str | None, smooth: str | None) -> None:
    read_score_by(score_by)
    read_count("smooth", smooth)
    if reference is not None:
        read_references(reference)


def read_score_by(score_by: str | None) -> str | None:
    if score_by is not None and score_by not in SCORES:
        raise InputError(f"--score_by must be final, area, best or last, not {shown(score_by)}.")
    return score_by


def read_count(name: str, value: int | str | None) -> int | None:
    if value is None:
        return None
    try:
        count = to_count(value)
    except ValueError as error:
        raise InputError(f"--{name} {error}.") from None
    if count < 1:
        raise InputError(f"--{name} must be at least 1, not {count}.")
    return count


def require_writable(folder: Path) -> None:
    """Refuse a folder that some report could not be written to. This creates nothing."""
    names = {path.name for path in folder.glob("*")}
    require_free(folder, set(filter(REPORT_FILE.fullmatch, names)))
    nearest = next(filter(os.path.lexists, (folder, *folder.absolute().parents)))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"Cannot write to {nearest}: it is no writable folder. Check --out.")
