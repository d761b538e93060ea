"""Draws img/sigma.png: both kinds of σ, on two made-up sequences of targets."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

ASSUMED_ERROR, VISITS = 1.0, np.arange(101)
TARGETS = {
    "Noise: the spread never fades": np.random.default_rng(0).normal(0, 0.5, len(VISITS) - 1),
    "Ignorance: the spread cannot see it": np.zeros(len(VISITS) - 1),
}

if __name__ == "__main__":
    figure = Figure(figsize=(9, 3.2), dpi=110, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (title, targets) in zip(panels, TARGETS.items(), strict=True):
        so_far = pd.Series([np.nan, *targets]).expanding()
        q, spread = so_far.mean().fillna(0), so_far.std(ddof=0).fillna(0)
        error = np.hypot(spread, ASSUMED_ERROR) / np.sqrt(1 + VISITS)
        axes.plot(VISITS[1:], targets, ".", color="0.35", markersize=3, label="Targets G")
        axes.fill_between(
            VISITS, q - error, q + error, color="#0072B2", alpha=0.35, label="Q ± standard error"
        )
        axes.plot(VISITS, q + spread, "--", color="#D55E00", label="Q ± spread, the paper's σ")
        axes.plot(VISITS, q - spread, "--", color="#D55E00")
        axes.set(title=title, xlabel="Visits")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Value")
    panels[1].legend(frameon=False, loc="upper right")
    figure.savefig(Path(__file__).parent / "img" / "sigma.png")
