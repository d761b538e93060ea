"""Draws the evaluations, training returns and exploration rates of runs, without smoothing."""

import argparse
import itertools
import json
from pathlib import Path

from matplotlib.figure import Figure

from vdqn_lightning.results.draw.canvas import COLOURS
from vdqn_lightning.results.stats.conclusions import PAPER_BAND

PANELS = {
    "eval/return_mean": "Evaluation",
    "train/episode_return": "Training return",
    "explore/nongreedy_rate": "Share of non-greedy actions",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="Run folders; each name is a label.")
    parser.add_argument("--out", default="curves.png")
    options = parser.parse_args()
    figure = Figure(figsize=(11, 3), layout="constrained")
    axes = figure.subplots(1, len(PANELS))
    for run, colour in zip(options.runs, itertools.cycle(COLOURS)):
        lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
        for ax, (key, title) in zip(axes, PANELS.items(), strict=True):
            points = [(line["frames"] / 1e6, line[key]) for line in lines if key in line]
            ax.plot(*zip(*points, strict=True), color=colour, label=run.name)
            ax.set(title=title, xlabel="Frames, millions")
    axes[-1].set_yscale("log")
    axes[-1].axhspan(*PAPER_BAND, color="0.9", label="The paper's band")
    axes[-1].legend()
    figure.savefig(options.out, dpi=110)


if __name__ == "__main__":
    main()
