"""A run that release 0.1.0 stored. Every later release must open, evaluate and resume it.

Never make `tests/data/run_v1` anew; a new format gets a folder of its own. Another CPU rounds
differently, so nothing here compares computed bits.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from runs import record, untimed_metrics
from tiny import read_lines

from vdqn_lightning import evaluate, load_policy, resume
from vdqn_lightning.cli import main

STORED = Path(__file__).parents[1] / "data" / "run_v1"
# From the last line of an unbroken run of the same config, by the release that stored it.
END = {"updates": 30, "train/episodes": 14, "loss/total": 1.9821, "value/q_mean": 1.6533}


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED, tmp_path / "run")


def test_policy_has_the_values_that_it_had_when_it_was_stored():
    observation = np.array([0.1, -0.2, 0.03, 0.4], np.float32)
    q, sigma = load_policy(STORED).values(observation)
    assert q == pytest.approx([0.3871907, -0.2593246], abs=1e-5)
    assert sigma == pytest.approx([0.5476134, 0.1150361], abs=1e-5)


def test_it_evaluates():
    assert evaluate(STORED, episodes=3).returns == [10, 10, 8]


def test_it_is_reported(tmp_path):
    assert main(["report", str(STORED), "--out", str(tmp_path)]) == 0
    best = max(line["return_mean"] for line in read_lines(STORED / "evaluations.jsonl"))
    _, row = (tmp_path / "scores.csv").read_text().splitlines()
    assert float(row.split(",")[3]) == pytest.approx(best)


def test_it_resumes_and_ends_as_an_unbroken_run_did(run, capsys):
    resume(run)
    assert "Resuming at step 100." in capsys.readouterr().err
    assert record(run).items() >= {"status": "finished", "agent_steps": 160}.items()
    assert (run / "metrics.jsonl").read_text().startswith((STORED / "metrics.jsonl").read_text())
    last = untimed_metrics(run)[-1]
    assert {name: last[name] for name in END} == pytest.approx(END, rel=1e-3)
