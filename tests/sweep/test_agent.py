"""A sweep from its creation to its trials, with W&B's own commands."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from tiny import read_lines
from wandb_runs import ours, record_of, sandbox
from wandb_server import ENTITY, SWEEP_ID

from vdqn_lightning import load_config
from vdqn_lightning.cli import main

# As a server may send them: a count as a float, a truth value, a null.
SHORT = {
    "train.total_steps": 100.0,
    "train.prefill_steps": 80,
    "eval.every_steps": 100,
    "log.every_steps": 50,
    "loss.n_step": 1,
    "loss.double": False,
    "optim.max_grad_norm": None,
    "trainer.accelerator": "cpu",
}
TRIALS = {
    "first": {"explore.c": 0.01, "loss.sigma": "variance", "seed": 1} | SHORT,
    "second": {"explore.c": 10, "loss.sigma": "td", "seed": 2} | SHORT,
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with sandbox(tmp_path / "home") as server:
        yield server


@pytest.mark.slow
def test_the_real_agent_finishes_trials_with_the_servers_values(server, tmp_path, capfd):
    os.environ.update(server.login())
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    assert main(["sweep", "cartpole_grid"]) == 0
    sweep = f"{ENTITY}/vdqn/{SWEEP_ID}"
    assert f"wandb agent {sweep}" in capfd.readouterr().err

    server.trials = list(TRIALS.items())
    subprocess.run(["wandb", "agent", "--count=2", sweep], check=True, timeout=600)

    folders = {record_of(f)["wandb_id"]: f for f in (tmp_path / "runs/cartpole_grid").iterdir()}
    assert folders.keys() == server.runs.keys() == TRIALS.keys()
    for name, values in TRIALS.items():
        run, folder = server.runs[name], folders[name]
        assert (record_of(folder)["status"], run.exit_code) == ("finished", 0)
        assert values.items() <= load_config(folder / "config.yaml").to_flat().items()
        assert values.items() <= run.config.items()
        assert (run.fields["sweep"], run.config["env.id"]) == (SWEEP_ID, "CartPole-v1")
        assert ours(run.history) == read_lines(folder / "metrics.jsonl")
        assert run.summary["eval/return_best"] == run.history[-1]["eval/return_mean"]


def test_a_bad_sweep_never_reaches_the_server(server):
    os.environ.update(server.login())
    Path("bad.yaml").write_text("method: grid\n")
    assert main(["sweep", "bad.yaml"]) == 2
    assert server.requests == 0


@pytest.mark.slow
def test_without_a_login_no_sweep_is_created_and_nothing_is_asked(server, capfd):
    assert main(["sweep", "cartpole_grid"]) == 1
    assert "wandb login" in capfd.readouterr().err
    assert server.sweep == {}
