import json
import os
from pathlib import Path

import pytest
import tiny

from vdqn_lightning.cli import main

SUPPORT = Path(tiny.__file__).parent
SHORT = {
    **{key: value for key, value in tiny.TINY.items() if key != "env.id"},
    "network.torso": "mlp",
    "train.total_steps": 100,
    "train.prefill_steps": 16,
    "eval.every_steps": 100,
    "eval.steps": 10,
}
del SHORT["trainer.threads"]


@pytest.fixture
def root(tmp_path):
    return tmp_path / "runs"


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """The folder that steers the game `held`; see held_env.py."""
    monkeypatch.setenv("PYTHONPATH", str(SUPPORT), prepend=os.pathsep)
    (tmp_path / "gate").mkdir()
    return tmp_path / "gate"


@pytest.fixture
def suite_file(tmp_path, root, gate):
    """Writes a suite of two very short runs, `held-a-seed0` and `held-b-seed0`."""

    def write(**changes):
        game = {"name": "held", "env.id": "held_env:HeldCatch-v0", "env.kwargs.folder": str(gate)}
        methods = {"a": {}, "b": {"loss.sigma": "td"}}
        tree = {**SHORT, "games": [game], "methods": methods, "run.root": str(root), **changes}
        (tmp_path / "suite.yaml").write_text(json.dumps(tree, ensure_ascii=False), "utf-8")
        return tmp_path / "suite.yaml"

    return write


@pytest.fixture
def suite(capsys):
    """`vdqn suite --config ...` in this process: checks the exit code, and gives the output."""

    def run(config, *flags, code=0):
        found = main(["suite", "--config", *map(str, (config, *flags))])
        printed = capsys.readouterr()
        assert found == code, printed.err
        return printed

    return run
