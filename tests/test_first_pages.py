"""The commands and the Python of the README and the tutorial, in their order on the page.

Runs are shortened, but for the tutorial's first. The lines that install are left to CI itself.
"""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from tiny import read_lines

import vdqn_lightning
from vdqn_lightning import load_config
from vdqn_lightning.cli import main

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
BRIEF = {
    "train.total_steps": 176,
    "train.prefill_steps": 160,
    "eval.every_steps": 176,
    "eval.episodes": 1,
    "eval.env_count": 1,
}
FLAGS = [f"--{key}={value}" for key, value in BRIEF.items()]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch, started):
    def brief_config(*sources, overrides):
        return load_config(*sources, overrides=overrides | BRIEF)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(vdqn_lightning, "load_config", brief_config, raising=False)


def follow(page, more_flags):
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
        if file := re.match(r"# (\w+\.\w+)\n", code):
            Path(file[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(code, {})
        elif language == "sh":
            for line in re.findall(r"^vdqn (.*)", code, re.M):
                command = shlex.split(line, comments=True)
                assert main([*command, *more_flags.get(command[0], ())]) == 0, line


def assert_compared(folder, printed, first, others):
    """One seed allows no verdict, so this checks what a verdict would stand on."""
    played = {
        load_config(run / "config.yaml").label: read_lines(run / "evaluations.jsonl")[-1]
        for run in Path(folder, "runs").glob("*seed0")
    }
    assert played.keys() == {first, *others}
    scores = pd.read_csv(Path(folder, "scores.csv")).set_index("label").raw.to_dict()
    assert scores == pytest.approx({label: line["return_mean"] for label, line in played.items()})
    judged = re.findall(rf"{first} is \w+ (?:against|than) ([\w-]+)", printed)
    assert set(judged) == set(others)


def test_the_readme(capsys):
    Path("trained").symlink_to(ROOT / "trained")
    follow("README.md", {"fit": FLAGS, "compare": [*FLAGS, "--seeds=0", "--tune=1"]})
    printed = capsys.readouterr().out
    assert Path("pong.mp4").stat().st_size
    assert float(re.search(r"Return (\S+) .* of Pong", printed)[1]) > 0  # The agent wins its game.
    assert Path("trained/pong.ckpt").stat().st_size <= 3_000_000
    assert_compared("study", printed, "SE-DQN", ["Bootstrapped", "εz-greedy"])


def test_the_tutorial(capsys):
    follow("docs/tutorial.md", {"compare": [*FLAGS, "--seeds=0", "--tune=1"]})
    printed = capsys.readouterr().out
    assert "[2, 0, 3, 1, 1, 3, 0, 2]" in printed
    assert_compared("lock", printed, "SE-DQN", ["Bootstrapped", "DDQN"])
    assert Path("lock/index.html").exists()
