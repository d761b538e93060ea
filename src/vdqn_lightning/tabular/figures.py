"""Fig. 1 and Figs. 5–7, as PNG and PDF."""

from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from vdqn_lightning.system.files import replacing
from vdqn_lightning.tabular.curves import Curves
from vdqn_lightning.tabular.kernel import Floats
from vdqn_lightning.tabular.sequences import Sequences
from vdqn_lightning.tabular.variance import weighted_sigma


@matplotlib.style.context("tableau-colorblind10")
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
    figure = Figure(figsize=(4.6 * len(curves.epsilons), 3.5), layout="constrained")
    panels = figure.subplots(1, len(curves.epsilons), sharey=True, squeeze=False)[0]
    for column, (panel, epsilon) in enumerate(zip(panels, curves.epsilons, strict=True)):
        for arm, returns in curves.returns.items():
            runs = returns[:, :, column]
            panel.fill_between(curves.episodes, *np.quantile(runs, [0.25, 0.75], axis=0), alpha=0.2)
            panel.plot(curves.episodes, runs.mean(axis=0), marker=".", markersize=3, label=arm)
        panel.set(title=f"Evaluation with ε = {epsilon:g}", xlabel="Training episodes")
    panels[0].set(ylabel="Return (mean, quartiles)", ylim=(0, None))
    panels[0].legend()
    return figure


def draw_sequences(returns: Floats, alpha: float, kind: str) -> Figure:
    """Figs. 5–7: `returns` [count, visits] on the left, and their σ on the right."""
    figure = Figure(figsize=(9.2, 3.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    visits = np.arange(1, returns.shape[1] + 1)
    left.plot(visits, returns.T, linewidth=0.8)
    right.plot(visits, weighted_sigma(returns, alpha).T, linewidth=0.8)
    left.set(title=f"(a) {kind} return sequences", xlabel="Visits", ylabel="Return G")
    right.set(title="(b) Their σ", xlabel="Visits", ylabel="σ")
    return figure
