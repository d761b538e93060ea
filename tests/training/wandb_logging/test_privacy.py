"""What must not leave the machine, and whose W&B run a resume goes on in."""

import os
import shutil
import sys

import gymnasium as gym
import pytest
import torch
import wandb
from gymnasium.envs.classic_control import CartPoleEnv
from wandb_runs import flags, offline_records, quick_config, record_of, steps_of

from vdqn_lightning import fit, resume
from vdqn_lightning.cli import main

pytestmark = pytest.mark.slow

SHORT = {"train.total_steps": 40, "eval.every_steps": 0}
LONGER = {"train.total_steps": 60}
THEIRS = {"wandb.entity": "their-team", "wandb.project": "their-project"}


class Remote(CartPoleEnv):
    def __init__(self, password, server, size, **others):
        super().__init__()
        self._server = server

    def reset(self, **options):
        print("Connecting to", self._server)
        return super().reset(**options)


gym.register("wandb/Remote-v0", Remote, max_episode_steps=50)


def fit_with_secrets(run_dir, monkeypatch, *more):
    logger = "{class_path: 'lightning.pytorch.loggers:CSVLogger', init_args: {prefix: hunter2}}"
    arguments = [
        *("fit", *flags(run_dir), "--env.id=wandb/Remote-v0", "--env.kwargs.size=7"),
        *("--env.kwargs.password", "hunter2", "--env.kwargs.server=tcp://ann:hunter2@sim.test"),
        "--eval.env_kwargs={args: [--password, hunter2], cmd: sim --api-key hunter2}",
        "--env.kwargs.licensekey=hunter2",
        "--run.label=Grid (env.kwargs.licensekey=hunter2)",
        *(f"--trainer.loggers=[{logger}]", *more),
    ]
    monkeypatch.setattr(sys, "argv", ["vdqn", *arguments])
    assert main() == 0
    assert sys.argv[1:] == arguments


def test_no_secret_reaches_the_server(online, run_dir, monkeypatch):
    fit_with_secrets(run_dir, monkeypatch)

    (run,) = online.runs.values()
    shown = {"size": 7, "password": "(hidden)", "server": "(hidden)", "licensekey": "(hidden)"}
    assert run.config["env.kwargs"] == shown
    assert b'"executable"' in online.received  # of the file that would list the arguments
    assert b"hunter2" not in online.received


def test_no_secret_is_in_the_offline_files_or_the_model(run_dir, monkeypatch):
    fit_with_secrets(run_dir, monkeypatch, "--wandb.log_model=true")

    (stretch,) = run_dir.glob("wandb/offline-run-*")
    files = [*stretch.glob("*.wandb"), *stretch.glob("files/*")]
    assert [file for file in files if b"hunter2" in file.read_bytes()] == []
    (artifact,) = offline_records(run_dir, "artifact")
    assert "hunter2" not in repr(torch.load(artifact.manifest.contents[0].local_path))
    assert "hunter2" in repr(torch.load(run_dir / "checkpoints/best.ckpt"))


@pytest.fixture
def strangers_run(online, run_dir):
    fit(quick_config(SHORT | THEIRS, run_dir))
    shutil.rmtree(run_dir / "wandb")
    wandb.teardown()
    online.runs.clear()
    os.environ["WANDB_API_KEY"] = "1" * 40
    return run_dir


def test_a_strangers_run_stays_offline_until_it_is_trusted(online, strangers_run, capsys):
    requests = online.requests
    resume(strangers_run, LONGER)
    assert online.requests == requests
    assert "this login did not begin the run" in capsys.readouterr().err
    (stretch,) = offline_records(strangers_run, "run")
    assert (stretch.entity, stretch.project) == ("", "vdqn")

    resume(strangers_run, {"train.total_steps": 80}, trust=True)
    run = online.runs[record_of(strangers_run)["wandb_id"]]
    assert (run.fields["entity"], run.fields["project"]) == tuple(THEIRS.values())
    assert steps_of(run.history) == [20, 40, 60, 80]


def test_a_key_of_your_own_sends_a_strangers_run_only_where_it_says(online, strangers_run):
    resume(strangers_run, LONGER | {"wandb.project": "mine"})
    resume(strangers_run, {"train.total_steps": 80})

    (run,) = online.runs.values()
    assert run.fields["project"] == "mine"
    assert run.fields.get("entity") != "their-team"
    assert steps_of(run.history) == [20, 40, 60, 80]


def test_the_login_that_began_a_run_goes_on_in_its_entity(online, run_dir):
    fit(quick_config(SHORT | THEIRS, run_dir))
    (run,) = online.runs.values()
    run.fields.pop("entity")
    resume(run_dir, LONGER)

    assert (run.fields["entity"], steps_of(run.history)) == ("their-team", [20, 40, 60])
    assert os.environ["WANDB_API_KEY"] not in (run_dir / "run.json").read_text()
