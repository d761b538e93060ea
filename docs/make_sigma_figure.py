"""Draws img/sigma.png: Q and σ of the paper's Eq. 7, on three made-up sequences of targets."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import lfilter

from vdqn_lightning.tabular import weighted_sigma

ALPHA, VISITS = 0.1, np.arange(200)
TARGETS = {
    "Settled: σ fades": np.full(len(VISITS), 1.0),
    "Changing: σ marks what is new": np.clip((VISITS - 60) / 30, 0, 1),
    "Noisy: σ never fades": np.random.default_rng(0).normal(0.5, 0.3, len(VISITS)),
}

if __name__ == "__main__":
    figure = Figure(figsize=(9, 2.8), dpi=110, layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    for axes, (title, targets) in zip(panels, TARGETS.items(), strict=True):
        q, sigma = lfilter([ALPHA], [1, ALPHA - 1], targets), weighted_sigma(targets, ALPHA)
        axes.plot(targets, ".", color="0.35", markersize=2, label="Targets G")
        axes.plot(q, color="#0072B2", label="Q")
        axes.fill_between(VISITS, q - sigma, q + sigma, color="#E69F00", alpha=0.4, label="Q ± σ")
        axes.set(title=title, xlabel="Visits")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Value")
    panels[0].legend(frameon=False, loc="lower right")
    figure.savefig(Path(__file__).parent / "img" / "sigma.png")
