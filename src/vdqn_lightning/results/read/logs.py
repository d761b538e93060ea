"""The `.jsonl` files of a run, as DataFrames."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from vdqn_lightning.core.errors import InputError

MAX_BYTES = 128 << 20
MAX_MAGNITUDE = 1e30  # Sums of smaller numbers cannot overflow.


def read_log(
    path: Path, keys: Mapping[str, str], max_lines: int | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """By step, `frames` and a column for each of `keys`; and a remark on any damaged lines.

    A missing value is NaN, and one that is not finite is +∞. Where a step was logged twice, as
    after a resume, the later line counts. Of a file with more than `max_lines`, only evenly spaced
    lines are parsed, the last among them, and those with an evaluation's success rate.
    """
    try:
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is larger than the limit of {MAX_BYTES >> 20} MiB.")
        text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}.") from error
    lines = text.rstrip().split("\n")
    stride = math.ceil(len(lines) / (max_lines or len(lines)))
    rows, damaged = [], []
    for number, line in enumerate(lines, 1):
        if (len(lines) - number) % stride and "eval/success_rate" not in line:
            continue
        try:
            entry = json.loads(line)
            step = entry["agent_steps"]
            row = [int(_number(count)) for count in (step, entry.get("frames", step))]
            rows.append(row + [_number(entry[k]) if k in entry else None for k in keys.values()])
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            damaged += [number] if line.strip() else []
    frame = pd.DataFrame(rows, columns=["agent_steps", "frames", *keys], dtype=float)
    more = f" and {len(damaged) - 1:,} more" if len(damaged) > 1 else ""
    remarks = [f"{path.name}, line {n}{more}: damaged or not UTF-8; skipped." for n in damaged[:1]]
    return frame.groupby("agent_steps").last(), remarks


def _number(value: Any) -> float:
    if type(value) not in (int, float):
        raise ValueError("not a number")
    return float(value) if abs(value) < MAX_MAGNITUDE else math.inf
