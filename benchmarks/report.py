"""Times `vdqn report` on a study of the paper's size, made of synthetic runs.

55 games × 3 methods × 5 seeds, each with 200 evaluations and 5,000 lines of metrics (2 GB in all).
The target is under a minute. For scale, the same run times a plain parse of the same logs.
"""

import argparse
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from vdqn_lightning.config import load_config
from vdqn_lightning.core.games import read_table
from vdqn_lightning.runs.folder import RunFolder

STEPS = 50_000_000
EVALUATIONS = 200
TARGET_SECONDS = 60
METHODS = {"ddqn": "none", "vdqn": "variance", "tddqn": "td"}  # column of scores: loss.sigma
METRICS = (
    *("train/episode_return", "train/episode_steps", "train/episodes"),
    *("loss/total", "loss/q", "loss/sigma"),
    *("value/q_mean", "value/sigma_mean", "value/td_abs_mean"),
    *("explore/epsilon", "explore/nongreedy_rate", "replay/size", "replay/beta"),
    "time/agent_steps_per_second",
)


def log_text(entries: list[dict[str, object]]) -> str:
    """The entries as lines of JSON, spread evenly over a run."""
    every = STEPS // len(entries)
    return "".join(
        json.dumps({"agent_steps": count * every, "frames": 4 * count * every, **entry}) + "\n"
        for count, entry in enumerate(entries, start=1)
    )


def write_runs(root: Path, seeds: int, metric_lines: int) -> int:
    generator = np.random.default_rng(0)
    metrics = {}
    for column, seed in itertools.product(METHODS, range(seeds)):
        noise = generator.lognormal(-3, 0.5, (metric_lines, len(METRICS))).tolist()
        metrics[column, seed] = log_text([dict(zip(METRICS, row, strict=True)) for row in noise])
    runs = list(itertools.product(read_table("paper"), METHODS, range(seeds)))
    for game, column, seed in runs:
        folder = RunFolder(root / column / game["game"] / f"seed{seed}")
        folder.path.mkdir(parents=True)
        overrides = {"seed": seed, "env.id": game["game"], "loss.sigma": METHODS[column]}
        folder.config.write_text(load_config(overrides=overrides).to_yaml())
        folder.update_record(status="finished", agent_steps=STEPS)
        rise = np.linspace(0, 1, EVALUATIONS)[:, None] ** 0.5 * generator.normal(1, 0.1)
        progress = rise * generator.normal(1, 0.3, (EVALUATIONS, 30))
        returns = float(game["random"]) + (float(game[column]) - float(game["random"])) * progress
        folder.evaluations.write_text(
            log_text([{"return_mean": r.mean(), "returns": r.round().tolist()} for r in returns])
        )
        folder.metrics.write_text(metrics[column, seed])
    return len(runs)


def plain_parse_seconds(root: Path) -> float:
    start = time.perf_counter()
    for path in root.rglob("*.jsonl"):
        for line in path.read_text().splitlines():
            json.loads(line)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--metric_lines", type=int, default=5000)
    parser.add_argument("--out", type=Path, help="Keep the report in this folder.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "runs")
        count = write_runs(root, options.seeds, options.metric_lines)
        out = options.out or Path(scratch, "report")
        command = [sys.executable, "-m", "vdqn_lightning", "report", root, "--paper", "--out", out]
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        plain = plain_parse_seconds(root)
    peak_mib = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    print(f"vdqn report, {count} runs: {seconds:.1f} s (target {TARGET_SECONDS} s)")
    print(f"  {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {peak_mib:.0f} MiB at the peak")
    print(f"json.loads on every line: {plain:.1f} s; the report takes {seconds / plain:.2f}× that")
    return int(seconds > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
