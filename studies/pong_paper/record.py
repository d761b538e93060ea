"""Writes a run's curve so far.

    python studies/pong_paper/record.py runs/pong studies/pong_paper/cpu.csv

Each row has the means over 100K steps, and the score of any evaluation among them.
"""

import sys
from pathlib import Path

import pandas as pd

ROW_STEPS = 100_000
COLUMNS = ["eval/return_mean", "train/episode_return", "value/q_mean", "explore/nongreedy_rate"]

run, table = sys.argv[1:]
lines = pd.read_json(Path(run, "metrics.jsonl"), lines=True).set_index("agent_steps")
row_ends = (lines.index + ROW_STEPS - 1) // ROW_STEPS * ROW_STEPS
curve = lines[COLUMNS].groupby(row_ends).mean()
curve.loc[: lines.index[-1]].round(3).to_csv(table)
