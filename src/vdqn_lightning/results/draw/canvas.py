"""What all figures share: colours, legends, panel grids, and saving as PNG and PDF."""

import io
import math
import textwrap
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator

from vdqn_lightning.config.algorithms import CONTROL_LABEL
from vdqn_lightning.results.stats.study import MAX_DRAWN, PAPER_COLUMNS
from vdqn_lightning.results.stats.verdicts import PUBLISHED

# Okabe and Ito's palette for colour-blind readers, without its faint yellow and its second blue;
# then four of Paul Tol's.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000"),
    *("#882255", "#999933", "#888888", "#33BBEE"),
)
# Four methods in a row share a dash, so two that share a colour never do.
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (2, 3)))
FEW_PANELS = 6
_MAX_BANDS = 4  # More would hide each other.
_DPI = 130
_RC_PARAMS = {
    **dict.fromkeys(("font.size", "axes.titlesize", "figure.labelsize"), 9),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.formatter.useoffset"), False),
    **{"lines.linewidth": 1.4, "legend.frameon": False, "legend.handlelength": 2.8},
    "text.parse_math": False,  # Dollar signs in a label are text.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts, which are the default.
}

Styles = Mapping[str, dict[str, Any]]  # by label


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
    # Left to itself, Matplotlib finds the ticks and measures their labels several times a drawing.
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        low, high = sorted(axis.get_view_interval())
        ticks = [tick for tick in axis.get_majorticklocs() if low <= tick <= high]
        axis.set_major_locator(FixedLocator(ticks))
        axis.set_label_coords(0, 0)
    if narrow:
        narrow.savefig(narrow_png, format="png", dpi=1.5 * _DPI)
    figure.savefig(png, format="png", dpi=_DPI)
    figure.set_layout_engine(None)  # The first drawing has laid it out.
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    width = figure.get_figwidth()
    return Rendered(title, caption, png.getvalue(), pdf.getvalue(), width, narrow_png.getvalue())


def line_styles(methods: pd.DataFrame) -> Styles:
    """A colour and a dash for as many methods as can be told apart.

    The paper's three and the control keep their colours from one report to the next.
    """
    fixed = [*PAPER_COLUMNS, CONTROL_LABEL]
    own = methods["family"][methods["role"] != PUBLISHED][:MAX_DRAWN]
    slots = {k: fixed.index(name) for k, name in own.drop_duplicates().items() if name in fixed}
    free = (slot for slot in range(MAX_DRAWN) if slot not in slots.values())
    styles: dict[str, dict[str, Any]] = {}
    for label, family, role in methods[["family", "role"]].itertuples():
        if role == PUBLISHED:
            styles[label] = {"color": COLOURS[fixed.index(family)], "linestyle": (0, (9, 3))}
        elif label in own:
            slot = slots[label] if label in slots else next(free)
            styles[label] = {"color": COLOURS[slot % len(COLOURS)], "linestyle": _DASHES[slot // 4]}
    return styles


def wrapped(name: str, width: int = 45) -> str:
    return textwrap.fill(name, width, max_lines=4, placeholder="…")


def panels(
    titles: Collection[str],
    size: tuple[float, float],
    labels: tuple[str, str],
    legend: Styles | None = None,
    rows: Sequence[str] = (),
    narrow: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A grid of panels of `size` inches each, with `labels` on the x and y axes.

    `rows` name the y values 0, 1, … from the top down, and add to the panels' height.
    """
    count = len(titles)
    down = count if narrow else math.ceil(count / min(5, math.ceil(math.sqrt(count)) + 1))
    across = math.ceil(count / down)  # This fills the last row as far as it can.
    # Matplotlib 3.9 drops a legend entry that starts with an underscore.
    names = [" " + wrapped(name, 24 if narrow and rows else 45) for name in legend or rows]
    longest = 0.075 * max((len(line) for name in names for line in name.split("\n")), default=0)
    tallest = 0.07 + 0.15 * max((name.count("\n") + 1 for name in names), default=0)
    width = max(across * size[0] + (longest if rows else 0.3), 0 if narrow or rows else 6)
    entries = max(1, int(width / (longest + 0.8)))
    top = 0 if rows else tallest * math.ceil(len(names) / entries)
    height = down * (size[1] + tallest * len(rows)) + top + 0.3
    figure = Figure(figsize=(width, height), layout="constrained" if count <= FEW_PANELS else None)
    if count > FEW_PANELS:  # A layout engine would take longer than the drawing does.
        edges = (longest + 0.3 if rows else 1) / width, 0.7 / height, 1 - 0.2 / width
        gaps = (0.2 if rows else 0.6) / (size[0] - 0.6), 0.55 / ((height - top) / down - 0.55)
        figure.subplots_adjust(*edges, 1 - (top + 0.4) / height, *gaps)
    grid = list(figure.subplots(down, across, squeeze=False, sharey=bool(rows)).flat)
    for axes in grid[count:]:
        axes.remove()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(wrapped(title, int(11 * size[0])), y=1)
        axes.locator_params("x" if rows else "both", nbins=4 if rows else 6, steps=[1, 2, 5, 10])
    if rows:
        grid[0].set(yticks=range(len(rows)), yticklabels=names, ylim=(len(rows) - 0.5, -0.5))
    if legend:
        handles = [Line2D([], [], **style) for style in legend.values()]
        figure.legend(handles, names, loc="outside upper center", ncols=entries)
    figure.supxlabel(labels[0])
    figure.supylabel(labels[1])
    return figure, grid[:count]


def draw_bands(axes: Axes, bands: Mapping[str, pd.DataFrame], styles: Styles) -> None:
    """Each line with its interval: as a band or, among many, as bars at points of its own."""
    for label, band in bands.items():
        axes.plot(band["mean"], marker="o" if len(band) == 1 else "", ms=4, **styles[label])
    bottom, top = axes.get_ylim()
    for place, (label, band) in enumerate(bands.items(), 1):
        x, colour = band.index.to_numpy(float), styles[label]["color"]
        if len(bands) <= _MAX_BANDS:
            axes.fill_between(x, band["low"], band["high"], color=colour, alpha=0.15, linewidth=0)
        else:
            at = np.quantile(x, (np.arange(3) + place / len(bands)) / 3)
            mean, low, high = (np.interp(at, x, band[key]) for key in ("mean", "low", "high"))
            axes.vlines(at, low, high, colour, linewidth=0.8, alpha=0.6)
            axes.scatter(at, mean, 6, colour)
    # The band of two or three runs can be so wide that showing all of it would flatten the lines.
    margin = (top - bottom) / 2
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, bottom - margin), min(high, top + margin))
