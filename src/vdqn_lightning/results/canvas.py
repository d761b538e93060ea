"""What all figures share: colours, legends, panel grids, and saving as PNG and PDF."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FixedLocator, MaxNLocator

from vdqn_lightning.config.algorithms import CONTROL_LABEL
from vdqn_lightning.results.logs import Floats
from vdqn_lightning.results.methods import MAX_DRAWN, PAPER_LABELS, Method

# Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "-.", ":")
_DPI = 130
_NAME_WIDTH = 60  # A longer name is wrapped.
_RC_PARAMS = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.3,
    "text.parse_math": False,  # Dollar signs in a label are text.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts, which are the default.
}

Style = dict[str, Any]


class Rendered(NamedTuple):
    title: str
    caption: str
    png: bytes
    pdf: bytes
    inches: float  # The width.
    narrow_png: bytes = b""  # The same panels in one column, for a phone.


@contextmanager
def figure_style() -> Iterator[None]:
    """Figures come out the same whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _RC_PARAMS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def render(figure: Figure, title: str, caption: str, narrow: Figure | None = None) -> Rendered:
    png, pdf, narrow_png = io.BytesIO(), io.BytesIO(), io.BytesIO()
    if narrow:
        narrow.savefig(narrow_png, format="png", dpi=1.5 * _DPI)
    figure.savefig(png, format="png", dpi=_DPI)
    figure.set_layout_engine(None)  # The first drawing has laid it out.
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    width = figure.get_figwidth()
    return Rendered(title, caption, png.getvalue(), pdf.getvalue(), width, narrow_png.getvalue())


def line_styles(methods: Sequence[Method]) -> dict[Method, Style]:
    """A colour and a dash for as many methods as can be told apart.

    The paper's three and the control keep their colours from one report to the next. Published
    results are dashed.
    """
    own = [method for method in methods if not method.is_published][:MAX_DRAWN]
    firsts = {method.label: method for method in reversed(own)}
    fixed = (*PAPER_LABELS, CONTROL_LABEL)
    slots = {firsts[label]: slot for slot, label in enumerate(fixed) if label in firsts}
    free = (slot for slot in range(MAX_DRAWN) if slot not in slots.values())
    styles = {}
    for method in methods:
        if method.is_published:
            styles[method] = {"color": COLOURS[PAPER_LABELS.index(method.label)], "linestyle": "--"}
        elif method in own:
            dash, colour = divmod(slots[method] if method in slots else next(free), len(COLOURS))
            styles[method] = {"color": COLOURS[colour], "linestyle": _DASHES[dash]}
    return styles


def wrapped(name: str) -> str:
    return textwrap.fill(name, _NAME_WIDTH, max_lines=4, placeholder="…")


def panels(
    count: int,
    size: tuple[float, float],
    styles: Mapping[Method, Style],
    xlabel: str,
    ylabel: str,
    narrow: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A grid of panels of `size` inches each, under one legend.

    The margins are fixed: a layout engine would take longer over 55 panels than the drawing does.
    """
    columns = 1 if narrow else min(count, 5, math.ceil(math.sqrt(count)) + 1)
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)  # This fills the last row as far as it can.
    width = max(0.0 if narrow else 6.0, columns * size[0] + 0.3)
    # Matplotlib 3.9 drops a legend entry that starts with an underscore.
    names = [textwrap.indent(wrapped(method.name), " ") for method in styles]
    lines = [name.splitlines() for name in names]
    entry_width = 0.7 + 0.075 * max(len(line) for entry in lines for line in entry)
    across = max(1, min(len(names), int(width / entry_width)))
    tallest = sorted(map(len, lines), reverse=True)[: math.ceil(len(names) / across)]
    legend_height = 0.07 * len(tallest) + 0.15 * sum(tallest)
    height = rows * size[1] + legend_height + 0.5

    figure = Figure(figsize=(width, height))
    grid = figure.add_gridspec(
        rows,
        columns,
        left=0.9 / width,
        right=1 - 0.2 / width,
        bottom=0.55 / height,
        top=1 - (legend_height + 0.4) / height,
        wspace=0.6 / (size[0] - 0.6),
        hspace=0.55 / (size[1] - 0.55),
    )
    handles = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(handles, names, loc="upper center", ncols=across, frameon=False)
    figure.supxlabel(xlabel, y=0.08 / height, fontsize="medium")
    figure.supylabel(
        ylabel, x=0.08 / width, y=(rows * size[1] + 0.65) / 2 / height, fontsize="medium"
    )
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def finish_panel(axes: Axes, title: str) -> None:
    """Set the title, limits and ticks of a panel whose x axis is the training's clock."""
    axes.set_title(textwrap.fill(title, 36, max_lines=2, placeholder="…"), y=1)
    axes.set(xlim=(0, axes.get_xlim()[1]), ylim=axes.get_ylim())
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.ticklabel_format(axis="y", useOffset=False)
    # Left to itself, Matplotlib finds the ticks and measures their labels several times a drawing.
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
        axis.set_major_locator(FixedLocator([tick for tick in ticks if low <= tick <= high]))
        axis.set_label_coords(0, 0)


def line(axes: Axes, x: Floats, y: Floats, style: Style) -> None:
    axes.plot(x, y, marker="o" if len(x) == 1 else "", markersize=4, **style)


def fill_band(axes: Axes, x: Floats, low: Floats, high: Floats, style: Style) -> None:
    if np.any(low < high):
        axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
