"""Whether bf16 learns Catch as well as float32 does, on the same seeds."""

import argparse
import json
import statistics
import tempfile

from scipy import stats

from vdqn_lightning import fit, load_config

SETTINGS = {
    "train.total_steps": 4_000,
    "eval": {"every_steps": 500, "episodes": 100, "env_count": 20, "epsilon": 0.0},
    "checkpoint.every_steps": 0,
    "wandb.mode": "disabled",
}


def curve(precision: str, seed: int) -> list[float]:
    with tempfile.TemporaryDirectory() as root:
        own = {"seed": seed, "run.root": root, "trainer.precision": precision}
        run = fit(load_config("smoke", overrides=SETTINGS | own))
        lines = (run.dir / "evaluations.jsonl").read_text().splitlines()
    return [json.loads(line)["return_mean"] for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6, help="How many, from 0.")
    seeds = range(parser.parse_args().seeds)
    curves = {precision: [curve(precision, seed) for seed in seeds] for precision in ("bf16", "32")}
    means = {precision: list(map(statistics.fmean, runs)) for precision, runs in curves.items()}
    print("| precision | last evaluation, by seed | mean of all evaluations |")
    for precision, runs in curves.items():
        last = ", ".join(f"{run[-1]:.2f}" for run in runs)
        print(f"| {precision} | {last} | {statistics.fmean(means[precision]):.2f} |")
    low, high = stats.ttest_rel(*means.values()).confidence_interval()
    print(f"95% interval of bf16's mean minus float32's: [{low:.2f}, {high:.2f}]")


if __name__ == "__main__":
    main()
