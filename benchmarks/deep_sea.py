"""Trains `vdqn_deep_sea` and variants of it on seeds 0–4, and prints when each run solved the task.

As in bsuite, a run has solved Deep Sea once fewer than 80% of all its episodes have left the
optimal path. It ends there, or after 10,000 episodes. Run again, the script goes on where it was.
"""

import argparse
import json

from vdqn_lightning import fit, load_config
from vdqn_lightning.training.callbacks.base import RunCallback

EPISODES = 10_000
VARIANTS = {
    "preset": {},
    "c=0": {"explore.c": 0},
    "no-look-ahead": {"loss.sigma_discount": 0},
    "no-counts": {"explore.count_bonus": 0, "explore.bonus": "exact", "replay.bonus_weight": 0},
    "no-bonus-priority": {"replay.bonus_weight": 0},
    "td": {"loss.sigma": "td"},
}


def solves(line: dict[str, float]) -> bool:
    return line.get("train/success_rate", 0) > 0.2


class StopWhenSolved(RunCallback):
    def on_metrics(self, line: dict[str, float]) -> None:
        self.trainer.should_stop |= solves(line)


def result(root: str, variant: str, size: int, seed: int) -> str:
    name = f"size{size}/{variant}/{seed}"
    overrides = {
        "seed": seed,
        "run": {"root": root, "name": name, "label": variant, "if_exists": "resume"},
        "env.kwargs.size": size,
        "train.total_steps": EPISODES * size,
        "log.every_steps": 40 * size,
        "wandb.mode": "disabled",
        "trainer.callbacks": ["__main__:StopWhenSolved"],
    }
    run = fit(load_config("vdqn_deep_sea", overrides=overrides | VARIANTS[variant]))
    lines = map(json.loads, (run.dir / "metrics.jsonl").read_text().splitlines())
    return next((f"{line['train/episodes']:,.0f}" for line in lines if solves(line)), "no")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", default="runs/deep_sea")
    parser.add_argument("--sizes", type=int, nargs="+", default=[20])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["preset", "c=0"])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    options = parser.parse_args()
    print("Episodes until solved, by seed")
    for size in options.sizes:
        for variant in options.variants:
            cells = [result(options.root, variant, size, seed) for seed in options.seeds]
            print("|", " | ".join([str(size), variant, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
