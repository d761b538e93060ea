"""How a table's headings and numbers read."""

from typing import Any

import numpy as np
import pandas as pd

_HEADINGS = {
    **{"label": "Method", "game": "Environment", "low": "Lower end", "high": "Upper end"},
    **{"raw": "Raw score", "iqm": "Interquartile mean", "minutes": "Minutes per run"},
    **{"p_improvement": "Probability of improvement", "iqm_gain": "Interquartile mean gain"},
}


def headed(frame: pd.DataFrame, **texts: pd.Series) -> pd.DataFrame:
    """With headings in words, `texts` in the place of their columns, and no intervals' ends."""
    shown = frame.assign(**texts).drop(columns=frame.filter(regex="_(low|high)$").columns)
    return shown.rename(columns=lambda n: _HEADINGS.get(n, n[0].upper() + n[1:].replace("_", " ")))


def figures(frame: pd.DataFrame, name: str, digits: Any, suffix: Any = "") -> pd.Series:
    """A column as text, with its interval if it has one. `digits` and `suffix` may go by row."""

    def text(value: float, low: float, high: float, digits: float, suffix: str) -> str | None:
        form = f"z.{digits:.0f}f"  # A thousands comma would look like the comma of an interval.
        interval = "" if pd.isna(low) else f" [{low:{form}}, {high:{form}}]"
        return None if pd.isna(value) else f"{value:{form}}{suffix}{interval}"

    numbers = (frame.get(name + end, np.nan) for end in ("", "_low", "_high"))
    rows = np.broadcast(*numbers, digits, suffix)
    return pd.Series([text(*row) for row in rows], frame.index, dtype=object)
