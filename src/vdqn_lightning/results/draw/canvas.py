"""What all figures share: colours, grids of panels, and saving as PNG and PDF."""

import io
import math
import textwrap
import warnings
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# Okabe and Ito's palette for colour-blind readers, without its faint yellow and its second blue;
# then four of Paul Tol's.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000"),
    *("#882255", "#999933", "#888888", "#33BBEE"),
)
# Four methods in a row share a dash, so two that share a colour never do.
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (2, 3)))
_FEW = 4  # More bands would hide each other, and more panels must be small.
_GAP = 0.65  # Inches between panels.
_DPI = 130
_RC_PARAMS = {
    **dict.fromkeys(("font.size", "axes.titlesize", "figure.labelsize"), 9),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.formatter.useoffset"), False),
    "text.parse_math": False,  # Dollar signs in a label are text.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts, which are the default.
}

Styles = Mapping[str, dict[str, Any]]  # by label
Plot = tuple[str, str, str, Figure]  # Its file's name, its title and its caption come first.


def render(plots: Iterable[Plot]) -> dict[str, dict[str, Any]]:
    """By name: `title`, `caption`, `png`, `pdf` and the width in `inches`.

    Plots that are made on demand come out the same whatever the user's matplotlibrc says.
    """
    pictures = {}
    with matplotlib.style.context(["default", _RC_PARAMS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name, title, caption, figure in plots:
            png, pdf, box = io.BytesIO(), io.BytesIO(), figure.get_tightbbox().padded(0.1)
            figure.savefig(png, format="png", bbox_inches=box, dpi=_DPI)
            figure.savefig(pdf, format="pdf", bbox_inches=box, metadata={"CreationDate": None})
            files = {"png": png.getvalue(), "pdf": pdf.getvalue()}
            pictures[name] = {"title": title, "caption": caption, "inches": box.width, **files}
    return pictures


def line_styles(labels: Iterable[str]) -> Styles:
    return {
        label: {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index // 4]}
        for index, label in enumerate(labels)
    }


def panels(
    titles: Collection[str],
    x: str,
    y: str = "",
    legend: Styles | None = None,
    rows: Collection[str] = (),
) -> Figure:
    """A grid of panels with labels `x` and `y`. `rows` name the y values 0, 1, … downwards.

    Labels lie outside the figure, and `render` takes them in. With many panels, a layout engine
    would take longer than the drawing does.
    """
    # Matplotlib 3.9 drops a legend entry that starts with an underscore.
    names = [" " + textwrap.fill(name, 32, max_lines=4) for name in legend or rows]
    few = len(titles) <= _FEW
    across = 1 if rows and few else min(5, math.ceil(len(titles) ** 0.5))
    down = math.ceil(len(titles) / across)
    width, height = (3.8, 2.7) if few else (2.2, 1.6)
    if rows:
        height = len(rows) * (0.22 + 0.15 * max(name.count("\n") for name in names))
    figure = Figure(figsize=(across * (width + _GAP) - _GAP, down * (height + _GAP) - _GAP))
    figure.subplots_adjust(0, 0, 1, 1, _GAP / width, _GAP / height)
    for index, title in enumerate(titles):
        axes = figure.add_subplot(down, across, index + 1)
        axes.set_title(textwrap.fill(title, int(13 * width), max_lines=2), y=1)
        axes.locator_params(nbins=6 if few else 4)
        if rows:
            ticks = [] if index % across else names
            axes.set_yticks(range(len(ticks)), ticks)
            axes.set_ylim(len(rows) - 0.5, -0.5)
    if legend:
        handles = [Line2D([], [], **style) for style in legend.values()]
        top = 0.5, 1 + 0.35 / figure.get_figheight()
        figure.legend(handles, names, loc="lower center", bbox_to_anchor=top, ncols=across + 1)
    figure.supxlabel(x, y=-0.5 / figure.get_figheight())
    figure.supylabel(y, x=-0.75 / figure.get_figwidth())
    return figure


def draw_bands(axes: Axes, bands: Mapping[Any, pd.DataFrame], styles: Styles) -> None:
    """Each line with its interval: as a band or, among many, as bars at points of its own."""
    for label, band in bands.items():
        axes.plot(band["mean"], marker="." if len(band) == 1 else "", **styles[label])
    bottom, top = axes.get_ylim()
    for index, (label, band) in enumerate(bands.items(), 1):
        x, colour = band.index.to_numpy(float), styles[label]["color"]
        if len(bands) <= _FEW:
            axes.fill_between(x, band["low"], band["high"], color=colour, alpha=0.15, linewidth=0)
        else:
            at = np.quantile(x, (np.arange(3) + index / len(bands)) / 3)
            low, high = (np.interp(at, x, band[end]) for end in ("low", "high"))
            axes.vlines(at, low, high, colour, linewidth=0.8, alpha=0.6)
    # The band of two or three runs can be so wide that showing all of it would flatten the lines.
    margin = (top - bottom) / 2
    axes.set_ylim(*np.clip(axes.get_ylim(), bottom - margin, top + margin))
