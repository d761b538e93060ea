import os

import pytest
from wandb_runs import sandbox

from vdqn_lightning.training.wandb import sender, settings


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    for limit in ("START", "SIGNAL", "LOCAL"):  # a loaded machine is no outage
        monkeypatch.setattr(sender, f"{limit}_SECONDS", 120.0)
    monkeypatch.setattr(settings, "END_SECONDS", 120.0)
    monkeypatch.chdir(tmp_path)
    with sandbox(tmp_path / "home") as server:
        yield server


@pytest.fixture
def online(server):
    os.environ.update(server.login())
    return server


@pytest.fixture
def run_dir(tmp_path):
    return tmp_path / "run"
