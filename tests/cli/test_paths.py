"""A relative path means the folder that the command began in, though a simulator leaves it."""

import sys
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest
from lightning import Trainer
from runs import record
from tiny import TINY, assert_same_weights, weights

from vdqn_lightning import VDQNModule, load_config
from vdqn_lightning.cli import main

BRIEF = TINY | {"train.total_steps": 48, "eval.every_steps": 48, "eval.episodes": 1}
SIMULATOR = """
import gymnasium
from wanderer import Wanderer

gymnasium.register("Mine-v0", Wanderer)
"""


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """It holds the simulator's module and `task.yaml`. The simulator's folder must stay empty."""
    work, home = tmp_path / "work", tmp_path / "home"
    work.mkdir()
    home.mkdir()
    (work / "my_simulator.py").write_text(SIMULATOR)
    settings = BRIEF | {"env.id": "my_simulator:Mine-v0", "env.kwargs.home": home}
    settings["run.game"] = "mine"
    (work / "task.yaml").write_text("\n".join(f"{k}: {v}" for k, v in settings.items()))
    monkeypatch.chdir(work)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield work
    del sys.modules["my_simulator"], gym.registry["Mine-v0"]
    assert list(home.iterdir()) == []


def vdqn(line):
    assert main(line.split()) == 0


@pytest.mark.slow
def test_a_run_its_video_and_its_report_land_where_they_were_asked_for(work):
    vdqn("fit --config task.yaml --run.root out --run.name a")
    vdqn("fit --resume out/a --trust --train.total_steps 96")
    vdqn("evaluate out/a --trust --episodes 1 --video a.mp4")
    vdqn("report out --out report")
    assert record(work / "out/a")["status"] == "finished"
    assert (work / "a.mp4").stat().st_size
    assert pd.read_csv(work / "report/scores.csv").raw.tolist() == [4]


def test_a_module_for_a_trainer_of_ones_own_finds_its_source(work):
    vdqn("fit --config task.yaml --run.name source")
    only_prefill = {"network.init_from": "runs/source", "train.total_steps": 40, "seed": 1}
    module = VDQNModule(load_config("task.yaml", overrides=only_prefill))
    Trainer(accelerator="cpu", max_epochs=-1, barebones=True).fit(module)
    source = weights(work / "runs/source", "best.ckpt")
    assert_same_weights(
        module.online.state_dict(prefix="online."),
        {name: value for name, value in source.items() if name.startswith("online.")},
    )


@pytest.mark.slow
def test_a_comparison_finds_its_source_its_reference_and_its_folder(work, started):
    vdqn("fit --config task.yaml --run.name source")
    Path("scale.csv").write_text("game,random,human\nmine,0,8\n")
    vdqn(
        "compare --config task.yaml --network.init_from runs/source --seeds 0 "
        "--reference scale.csv --out study"
    )
    assert pd.read_csv(work / "study/scores.csv").normalized.tolist() == [50] * 4
