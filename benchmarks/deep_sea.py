"""Trains `vdqn_deep_sea` and variants of it on seeds 0–4, and prints when each run solved the task.

As in bsuite 0.3.6, a run has solved Deep Sea once fewer than 90% of all its episodes have left the
optimal path; in the stochastic form, fewer than 80%, from the 100th episode on. It ends there, or
after 10,000 episodes. Run again, the script goes on where it was.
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


def solves(line: dict[str, float], stochastic: bool) -> bool:
    rate = line.get("train/success_rate", 0)
    return rate > 0.2 and line["train/episodes"] >= 100 if stochastic else rate > 0.1


class StopWhenSolved(RunCallback):
    def on_metrics(self, line: dict[str, float]) -> None:
        self.trainer.should_stop |= solves(line, self.module.config.env.kwargs["stochastic"])


def result(root: str, variant: str, size: int, stochastic: bool, seed: int) -> str:
    name = f"{'stochastic' if stochastic else 'size'}{size}/{variant}/{seed}"
    overrides = {
        "seed": seed,
        "run": {"root": root, "name": name, "label": variant, "if_exists": "resume"},
        "env.kwargs": {"size": size, "stochastic": stochastic},
        "train.total_steps": EPISODES * size,
        "log.every_steps": 40 * size,
        "wandb.mode": "disabled",
        "trainer.callbacks": ["__main__:StopWhenSolved"],
    }
    run = fit(load_config("vdqn_deep_sea", overrides=overrides | VARIANTS[variant]))
    lines = map(json.loads, (run.dir / "metrics.jsonl").read_text().splitlines())
    solved = (line["train/episodes"] for line in lines if solves(line, stochastic))
    return next((f"{episodes:,.0f}" for episodes in solved), "no")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", default="runs/deep_sea")
    parser.add_argument("--sizes", type=int, nargs="+", default=[20])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["preset", "c=0"])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--stochastic", action="store_true")
    options = parser.parse_args()
    print("Episodes until solved, by seed")
    for size in options.sizes:
        for variant in options.variants:
            cells = [
                result(options.root, variant, size, options.stochastic, seed)
                for seed in options.seeds
            ]
            print("|", " | ".join([str(size), variant, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
