"""A table, and its forms in CSV, LaTeX, HTML and plain text. In each of them, text stays text."""

import html
import re
import textwrap
import unicodedata
from functools import cached_property
from typing import Any

import pandas as pd

from vdqn_lightning.results.wording import printable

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


class Table:
    """`columns` and `rows` hold what the CSV file does. It prints, and shows in a notebook."""

    def __init__(
        self, title: str, caption: str, frame: pd.DataFrame, shown: pd.DataFrame | None = None
    ) -> None:
        """`frame` goes into the CSV file. People see `shown`, if it is given, in its place."""
        self.title, self.caption, self.frame = title, caption, frame
        self.columns: list[str] = list(frame.columns)
        self._shown = frame if shown is None else shown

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
        return f"{caption}\n{texts.to_latex(index=False, column_format=self._sides)}"

    def html(self) -> str:
        classes = [f"left{place}" for place, side in enumerate(self._sides, 1) if side == "l"]
        return self._texts.to_html(index=False, border=0, classes=classes)

    def _repr_html_(self) -> str:
        return f"<p><b>{html.escape(self.title)}.</b> {html.escape(self.caption)}</p>{self.html()}"

    def __repr__(self) -> str:
        texts = pd.DataFrame([list(self._texts), *self._texts.to_numpy()])
        columns = [
            own.str.pad(own.str.len().max(), "right" if side == "l" else "left")
            for (_, own), side in zip(texts.items(), self._sides, strict=True)
        ]
        lines = ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join([textwrap.fill(f"{self.title}. {self.caption}", 100), *lines])

    @cached_property
    def _texts(self) -> pd.DataFrame:
        return self._shown.astype(object).map(_text).rename(columns=printable)

    @cached_property
    def _sides(self) -> str:
        """For each column `r` if it holds numbers, and else `l`."""
        is_number = self._texts.map(lambda text: bool(re.match(r"–|[+-]?\d", text))).all()
        return "".join("r" if own else "l" for own in is_number)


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
