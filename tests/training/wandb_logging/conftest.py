import os

import pytest
from wandb_runs import sandbox

from vdqn_lightning.training.wandb import client


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "GRACE_SECONDS", 120.0)  # A loaded machine is no outage.
    monkeypatch.chdir(tmp_path)
    with sandbox(tmp_path / "home") as server:
        os.environ.update(WANDB_INIT_TIMEOUT="120", WANDB_FINISH_TIMEOUT="120")
        yield server


@pytest.fixture
def online(server):
    os.environ.update(server.login())
    return server


@pytest.fixture
def run_dir(tmp_path):
    return tmp_path / "run"
