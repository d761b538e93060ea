"""Writes curve.csv from the run so far: python studies/pong/record.py runs/pong"""

import sys
from pathlib import Path

import pandas as pd

EVERY_STEPS = 100_000

lines = pd.read_json(Path(sys.argv[1], "metrics.jsonl"), lines=True).set_index("agent_steps")
next_evaluation = -(-lines.index // EVERY_STEPS) * EVERY_STEPS
columns = ["eval/return_mean", "train/episode_return", "value/q_mean", "explore/nongreedy_rate"]
curve = lines[columns].groupby(next_evaluation).mean().dropna(subset="eval/return_mean")
curve.round(3).to_csv(Path(__file__).with_name("curve.csv"))
