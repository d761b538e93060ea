"""A table, and its forms in CSV, LaTeX, HTML and plain text. In each of them, text stays text."""

import csv
import html
import io
import math
import re
import textwrap
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from vdqn_lightning.results.wording import printable


class Number(NamedTuple):
    value: float
    digits: int = 1
    suffix: str = ""
    interval: tuple[float, float] | None = None  # NaN in a column of intervals, where there is none

    def __str__(self) -> str:
        form = f"z.{self.digits}f"  # a thousands comma would blur the ends of an interval
        text = f"{self.value:{form}}{self.suffix}"
        if self.interval is None or math.isnan(self.interval[0]):
            return text
        return f"{text} [{self.interval[0]:{form}}, {self.interval[1]:{form}}]"


Cell = str | int | Number | None
Value = str | float | None

_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[*`"},  # `\\` would read [ and * as its own; !` is a ligature
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "†": r"\dag{}",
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
    csv_only: int = 0  # this many last columns repeat the caption, for rows that travel without it

    @property
    def columns(self) -> list[str]:
        spans = self._interval_columns()
        ends = [f"{self.header[column]}_{end}" for column in spans for end in ("low", "high")]
        split = spans[-1] + 1 if spans else 0
        return [*self.header[:split], *ends, *self.header[split:]]

    @property
    def rows(self) -> list[list[Value]]:
        spans = self._interval_columns()
        split = spans[-1] + 1 if spans else 0
        rows = []
        for row in self.cells:
            values = [_plain(cell.value) if isinstance(cell, Number) else cell for cell in row]
            ends = [_plain(end) for column in spans for end in _interval(row[column])]
            rows.append([*values[:split], *ends, *values[split:]])
        return rows

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [_inert(value) if isinstance(value, str) else value for value in row]
            for row in [list[Value](self.columns), *self.rows]
        )
        return text.getvalue()

    def latex(self) -> str:
        """A `tabular` for booktabs, under a comment that holds the caption."""
        header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in self._shown())
        alignment = "".join("r" if numeric else "l" for numeric in self._numeric())
        lines = [
            *(f"% {line}" for line in textwrap.wrap(f"{self.title}. {self.caption}", 98)),
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def html(self) -> str:
        styles = [f' style="text-align:{"right" if n else "left"}"' for n in self._numeric()]

        def line(tag: str, row: list[str]) -> str:
            pairs = zip(styles, map(html.escape, row), strict=True)
            return "<tr>" + "".join(f"<{tag}{s}>{text}</{tag}>" for s, text in pairs) + "</tr>\n"

        header, *body = self._shown()
        rows = "".join(line("td", row) for row in body)
        return f"<table>\n<thead>{line('th', header)}</thead>\n<tbody>\n{rows}</tbody>\n</table>"

    def _repr_html_(self) -> str:
        return f"<p><b>{html.escape(self.title)}.</b> {html.escape(self.caption)}</p>{self.html()}"

    def __repr__(self) -> str:
        shown = self._shown()
        forms = [
            f"{'>' if numeric else '<'}{max(map(len, column))}"
            for numeric, column in zip(self._numeric(), zip(*shown, strict=True), strict=True)
        ]
        lines = ["  " + "  ".join(map(format, row, forms)).rstrip() for row in shown]
        return "\n".join([textwrap.fill(f"{self.title}. {self.caption}", 100), *lines])

    def _shown(self) -> list[list[str]]:
        width = len(self.header) - self.csv_only
        return [
            ["–" if cell is None else printable(str(cell)) for cell in row[:width]]
            for row in [list[Cell](self.header), *self.cells]
        ]

    def _numeric(self) -> list[bool]:
        return [
            not any(isinstance(row[column], str) for row in self.cells)
            for column in range(len(self.header) - self.csv_only)
        ]

    def _interval_columns(self) -> list[int]:
        return [
            column
            for column in range(len(self.header))
            if any(isinstance(cell := row[column], Number) and cell.interval for row in self.cells)
        ]


def _interval(cell: Cell) -> tuple[float, float]:
    return cell.interval if isinstance(cell, Number) and cell.interval else (math.nan, math.nan)


def _plain(number: float) -> float | None:
    return None if math.isnan(number) else float(f"{number:.12g}")  # without rounding noise


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe makes it text."""
    return ("'" if re.match(r"\s*[=+\-@]", text) else "") + printable(text)


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(c, c) for c in text)
    signed = re.sub(r"(^|[ }])-(?=\d)", r"\1$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", signed)
