"""Fig. 1 and Figs. 5–7, as PNG and PDF."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vdqn_lightning.system.files import replacing
from vdqn_lightning.tabular.config import ARMS
from vdqn_lightning.tabular.curves import Curves
from vdqn_lightning.tabular.kernel import Floats
from vdqn_lightning.tabular.sequences import Sequences
from vdqn_lightning.tabular.variance import weighted_sigma

# Okabe and Ito's colour-blind-safe palette, less its yellow, which is faint on white.
COLOURS = ("#000000", "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
PANEL_INCHES = (4.6, 3.5)


def save_figures(folder: Path, curves: Curves, sequences: Sequences, alpha: float) -> None:
    figures = {
        "fig1_returns": draw_curves(curves),
        "fig5_raw": draw_sequences(sequences.raw, alpha, "Raw"),
        "fig6_smoothed": draw_sequences(sequences.smoothed, alpha, "Smoothed"),
        "fig7_residual": draw_sequences(sequences.residual, alpha, "Residual"),
    }
    for name, figure in figures.items():
        for extension in ("png", "pdf"):
            with replacing(folder / f"{name}.{extension}") as file:
                figure.savefig(file, format=extension, dpi=110)


def draw_curves(curves: Curves) -> Figure:
    """Fig. 1: the mean and the quartiles over runs, in one panel for each evaluation ε."""
    figure, panels = _panels(len(curves.epsilons), share_y=True)
    marker = "o" if len(curves.episodes) == 1 else ""  # one point makes no line
    for column, (panel, epsilon) in enumerate(zip(panels, curves.epsilons, strict=True)):
        for arm, returns in curves.returns.items():
            runs, colour = returns[:, :, column], COLOURS[ARMS.index(arm)]
            low, high = np.quantile(runs, [0.25, 0.75], axis=0)
            panel.fill_between(curves.episodes, low, high, color=colour, alpha=0.15, linewidth=0)
            mean = runs.mean(axis=0)
            panel.plot(curves.episodes, mean, color=colour, lw=1.2, marker=marker, label=arm)
        panel.set(title=f"Evaluation with ε = {epsilon:g}", xlabel="Training episodes")
    panels[0].set(ylabel="Return (mean, quartiles)", ylim=(0, None))
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=2 * len(panels), frameon=False)
    return figure


def draw_sequences(returns: Floats, alpha: float, kind: str) -> Figure:
    """Figs. 5–7: `returns` [count, visits] on the left, and their σ on the right."""
    figure, (left, right) = _panels(2, share_y=False)
    visits = np.arange(1, returns.shape[1] + 1)
    sigmas, marker = weighted_sigma(returns, alpha), "o" if len(visits) == 1 else ""
    for row in np.argsort(-sigmas.mean(axis=1)):  # the noisiest at the back, to hide no other
        for panel, lines in ((left, returns), (right, sigmas)):
            panel.plot(visits, lines[row], color=COLOURS[row], linewidth=0.8, marker=marker)
    left.set(title=f"(a) {kind} return sequences", xlabel="Visits", ylabel="Return G")
    right.set(title="(b) Their σ", xlabel="Visits", ylabel="σ")
    return figure


def _panels(count: int, share_y: bool) -> tuple[Figure, list[Axes]]:
    width, height = PANEL_INCHES
    figure = Figure(figsize=(width * count, height), layout="constrained")
    panels = list(figure.subplots(1, count, sharey=share_y, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.locator_params(axis="x", nbins=6)
    return figure, panels
