"""A table, and its forms in CSV, LaTeX, HTML and plain text. In each of them, text stays text."""

import html
import math
import re
import textwrap
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from vdqn_lightning.results.wording import printable


class Number(NamedTuple):
    value: float
    digits: int = 1
    suffix: str = ""
    interval: tuple[float, float] | None = None  # It is NaN where a row has no interval.

    def __str__(self) -> str:
        form = f"z.{self.digits}f"  # A thousands comma would look like the comma of an interval.
        text = f"{self.value:{form}}{self.suffix}"
        if self.interval is None or math.isnan(self.interval[0]):
            return text
        return f"{text} [{self.interval[0]:{form}}, {self.interval[1]:{form}}]"


Cell = str | float | Number | None
Value = str | float | None

_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[*`"},  # `\\` takes [ and * as options, and !` is a ligature.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    # pdfLaTeX has Greek letters only in mathematics.
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: f"$\\{unicodedata.name(c).split()[-1].title()}$" for c in "ΓΔΘΞΠΣΦΨΩ"},
    "λ": r"$\lambda$",
    "Λ": r"$\Lambda$",
}


@dataclass(frozen=True, repr=False)
class Table:
    """`columns` and `rows` hold what the CSV file does. It prints, and shows in a notebook."""

    title: str
    caption: str
    header: list[str]
    cells: list[list[Cell]]
    csv_only: int = 0  # The last columns that only the CSV file has, in place of the caption.

    @property
    def columns(self) -> list[str]:
        return list(self._values.columns)

    @property
    def rows(self) -> list[list[Value]]:
        return self._values.to_numpy().tolist()

    def to_pandas(self) -> pd.DataFrame:
        """The table as a DataFrame."""
        return pd.DataFrame(self.rows, columns=self.columns)

    def csv(self) -> str:
        rows = [list(map(_csv, row)) for row in [list[Value](self.columns), *self.rows]]
        return pd.DataFrame(rows, dtype=object).to_csv(header=False, index=False)

    def latex(self) -> str:
        """A `tabular` for booktabs, under a comment that holds the caption."""
        header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in self._texts.to_numpy())
        lines = [
            *(f"% {line}" for line in textwrap.wrap(f"{self.title}. {self.caption}", 98)),
            rf"\begin{{tabular}}{{{''.join(str(side)[0] for side in self._texts)}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def html(self) -> str:
        form = "".join(f'<td style="text-align:{side}">{{}}</td>' for side in self._texts)
        header, *body = self._texts.map(html.escape).to_numpy()
        rows = "".join(f"<tr>{form.format(*row)}</tr>\n" for row in body)
        head = form.replace("td", "th").format(*header)
        return f"<table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{rows}</tbody>\n</table>"

    def _repr_html_(self) -> str:
        return f"<p><b>{html.escape(self.title)}.</b> {html.escape(self.caption)}</p>{self.html()}"

    def __repr__(self) -> str:
        columns = [
            (texts.str.ljust if side == "left" else texts.str.rjust)(texts.str.len().max())
            for side, texts in self._texts.items()
        ]
        lines = ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join([textwrap.fill(f"{self.title}. {self.caption}", 100), *lines])

    @cached_property
    def _values(self) -> pd.DataFrame:
        """The cells as plain values. The ends of the intervals follow the last estimate."""
        values, ends, split = [], [], 0
        for name, cells in pd.DataFrame(self.cells, columns=self.header, dtype=object).items():
            values.append(pd.Series(map(_value, cells), name=name, dtype=object))
            if any(intervals := [getattr(cell, "interval", None) for cell in cells]):
                split = len(values)
                for index, end in enumerate(("low", "high")):
                    numbers = [pair and _value(Number(pair[index])) for pair in intervals]
                    ends.append(pd.Series(numbers, name=f"{name}_{end}", dtype=object))
        return pd.concat([*values[:split], *ends, *values[split:]], axis=1)

    @cached_property
    def _texts(self) -> pd.DataFrame:
        """The header and the cells as shown. Each column is named by the side that it aligns to."""
        cells = pd.DataFrame([self.header, *self.cells], dtype=object)
        is_text = cells[1:].map(lambda cell: isinstance(cell, str)).any()
        texts = cells.map(lambda cell: "–" if cell is None else printable(str(cell)))
        texts.columns = pd.Index(["left" if text else "right" for text in is_text])
        return texts.iloc[:, : len(self.header) - self.csv_only]


def _value(cell: Cell) -> Value:
    """Twelve digits hide the rounding errors of floating-point sums."""
    if not isinstance(cell, Number):
        return cell
    return None if math.isnan(cell.value) else float(f"{cell.value:.12g}")


def _csv(value: Value) -> Value:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe makes it text."""
    if not isinstance(value, str):
        return value
    return ("'" if re.match(r"\s*[=+\-@]", value) else "") + printable(value)


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(c, c) for c in text)
    signed = re.sub(r"(^|[ }])-(?=\d)", r"\1$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", signed)
