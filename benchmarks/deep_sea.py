"""bsuite's two Deep Sea scores: the share of the 21 sizes from 10 to 50 that a preset solves.

As in bsuite 0.3.6, a size is solved once fewer than 90% of all episodes have left the optimal path,
before episode 2^size + 100. In the stochastic form it is fewer than 80%, from the 100th episode on.
A run ends there, or after 10,000 episodes. Run again, the script goes on where it was.
"""

import argparse
import itertools
import json
from unittest import mock

from vdqn_lightning import fit, load_config
from vdqn_lightning.training.callbacks.progress import Progress

EPISODES = 10_000


def solves(line: dict[str, float], stochastic: bool) -> bool:
    rate = line.get("train/success_rate", 0)
    return rate > 0.2 and line["train/episodes"] >= 100 if stochastic else rate > 0.1


def episodes_needed(options: argparse.Namespace, size: int, stochastic: bool, seed: int) -> float:
    def stop_when_solved(progress: Progress, line: dict[str, float]) -> None:
        progress.trainer.should_stop |= solves(line, stochastic)

    name = f"{'-'.join(options.config)}/{'stochastic' if stochastic else 'plain'}{size}"
    overrides = {
        "seed": seed,
        "run": {"root": options.root, "name": f"{name}/{seed}", "if_exists": "resume"},
        "env.kwargs": {"size": size, "stochastic": stochastic},
        "train.total_steps": EPISODES * size,
        "eval.every_steps": 0,
        "log.every_steps": 40 * size,
        "wandb.mode": "disabled",
    }
    # A callback of our own would take the run off the traced path.
    with mock.patch.object(Progress, "on_metrics", stop_when_solved):
        run = fit(load_config(options.config, overrides=overrides))
    lines = map(json.loads, (run.dir / "metrics.jsonl").read_text().splitlines())
    solved = (line["train/episodes"] for line in lines if solves(line, stochastic))
    return next(solved, float("inf"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", nargs="+", default=["sparse"], help="A preset and overlays.")
    forms = ["plain", "stochastic"]
    parser.add_argument("--forms", nargs="+", choices=forms, default=forms)
    parser.add_argument("--sizes", type=int, nargs="+", default=range(10, 51, 2))
    parser.add_argument("--seeds", type=int, default=1, help="How many, from 0 on.")
    parser.add_argument("--root", default="runs/deep_sea")
    options = parser.parse_args()
    for form in options.forms:
        solved, runs = 0, list(itertools.product(options.sizes, range(options.seeds)))
        for size, seed in runs:
            episodes = episodes_needed(options, size, form == "stochastic", seed)
            solved += episodes < 2**size + 100
            print(f"{form}, size {size}, seed {seed}: {episodes:,.0f} episodes", flush=True)
        print(f"{form}: {solved} of {len(runs)} solved, {solved / len(runs):.2f}", flush=True)


if __name__ == "__main__":
    main()
