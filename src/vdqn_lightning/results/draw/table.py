"""A table, and its forms in CSV, LaTeX, HTML and plain text. In each of them, text stays text."""

import html
import re
import textwrap
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import Any

import pandas as pd

from vdqn_lightning.core.wording import decimals, printable

_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[*`"},  # `\\` takes [ and * as options, and !` is a ligature.
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"†": r"\dag{}", "‡": r"\ddag{}", "−": "$-$", "≤": r"$\leq$", "≥": r"$\geq$"},
    # pdfLaTeX has Greek letters only in mathematics. Unicode spells lambda without its b.
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: f"$\\{unicodedata.name(c).split()[-1].title()}$" for c in "ΓΔΘΞΠΣΦΨΩ"},
    **{"λ": r"$\lambda$", "Λ": r"$\Lambda$"},
}
_HEADINGS = {
    **{"label": "Method", "game": "Environment", "low": "Lower end", "high": "Upper end"},
    **{"raw": "Raw score", "iqm": "Interquartile mean", "minutes": "Minutes per run"},
    **{"p_improvement": "Probability of improvement", "iqm_gain": "Interquartile mean gain"},
}

Show = Callable[[pd.DataFrame], pd.DataFrame]


class Table:
    """`columns` and `rows` hold what the CSV file does. It prints, and shows in a notebook."""

    def __init__(
        self, title: str, caption: str, frame: pd.DataFrame, show: Show = lambda f: f
    ) -> None:
        """`frame` goes into the CSV file. People see what `show` makes of it."""
        self.title, self.caption, self.frame = title, caption, frame
        self.columns: list[str] = list(frame.columns)
        self._show = show

    @cached_property
    def rows(self) -> list[list[Any]]:
        cells = self.frame.astype(object).where(self.frame.notna(), None).to_numpy().tolist()
        # Twelve digits hide the rounding errors of floating-point sums.
        return [[float(f"{x:.12g}") if isinstance(x, float) else x for x in row] for row in cells]

    def to_pandas(self) -> pd.DataFrame:
        """The table as a DataFrame."""
        return pd.DataFrame(self.rows, columns=self.columns)

    def csv(self) -> str:
        cells = pd.DataFrame([self.columns, *self.rows], dtype=object)
        return cells.map(_csv).to_csv(header=False, index=False)

    def latex(self) -> str:
        """A `tabular` for booktabs, under a comment that holds the caption."""
        caption = textwrap.indent(textwrap.fill(f"{self.title}. {self.caption}", 98), "% ")
        texts = self._texts.map(_latex).rename(columns=_latex)
        are_numbers = self._texts.map(lambda text: bool(re.match(r"–|[+-]?\d", text))).all()
        sides = "".join("r" if own else "l" for own in are_numbers)
        return f"{caption}\n{texts.to_latex(index=False, column_format=sides)}"

    def html(self) -> str:
        return self._texts.to_html(index=False, border=0)

    def _repr_html_(self) -> str:
        return f"<p><b>{html.escape(self.title)}.</b> {html.escape(self.caption)}</p>{self.html()}"

    def __repr__(self) -> str:
        caption = textwrap.fill(f"{self.title}. {self.caption}", 100)
        return f"{caption}\n{textwrap.indent(self._texts.to_string(index=False), '  ')}"

    @cached_property
    def _texts(self) -> pd.DataFrame:
        return self._show(self.frame).astype(object).map(_text).rename(columns=printable)


def in_words(frame: pd.DataFrame, /, **suffixes: Any) -> pd.DataFrame:
    """For people: headings in words, and each number with its suffix and its interval.

    A suffix goes by column, and may go by row too. Empty columns are left out.
    """

    def text(value: float, low: float, high: float, suffix: str) -> str | None:
        # A thousands comma would look like the comma of an interval.
        form = f"z.{max(1, decimals(value, low, high))}f"
        interval = "" if pd.isna(low) else f" [{low:{form}}, {high:{form}}]"
        return None if pd.isna(value) else f"{value:{form}}{suffix}{interval}"

    shown = frame.filter(regex="^(?!.*_(low|high)$|reference$|score_by$)").copy()
    if frame.empty:
        return shown
    for name in shown.select_dtypes(float).columns:
        parts = frame.reindex(columns=[name, f"{name}_low", f"{name}_high"])
        shown[name] = [text(*row) for row in parts.assign(suffix=suffixes.get(name, "")).to_numpy()]
    shown = shown.dropna(axis=1, how="all")
    return shown.rename(columns=lambda n: _HEADINGS.get(n, n[0].upper() + n[1:].replace("_", " ")))


def _text(cell: Any) -> str:
    if pd.isna(cell):
        return "–"
    return f"{cell:z.2f}" if isinstance(cell, float) else printable(str(cell))


def _csv(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe makes it text."""
    if not isinstance(cell, str):
        return cell
    return ("'" if re.match(r"\s*[=+\-@]", cell) else "") + printable(cell)


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(c, c) for c in text)
    signed = re.sub(r"(^|[ }])-(?=\d)", r"\1$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", signed)
