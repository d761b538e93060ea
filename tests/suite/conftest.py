import json
import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
import tiny
from made_up_runs import make_up_runs

from vdqn_lightning.cli import main
from vdqn_lightning.results import Report
from vdqn_lightning.suite import driver, slurm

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
BRIEF = {"train.total_steps": 60, "eval.every_steps": 20, "eval.episodes": 1}
SLURM_COMMANDS = {
    "sbatch": """
        [ -e "$here/refusal" ] && { cat "$here/refusal" >&2; exit 1; }
        echo >> "$here/submissions"
        job=$(($(wc -l < "$here/submissions")))
        cp "$1" "$here/$job.sh"
        last=$(sed -n 's/^#SBATCH --array=0-\\([0-9]*\\).*/\\1/p' "$1")
        if [ -z "$last" ]; then echo "$job PENDING"
        else for task in $(seq 0 "$last"); do echo "${job}_$task PENDING"; done; fi >> "$here/queue"
        echo "Submitted batch job $job"
    """,
    "squeue": 'cat "$here/queue"',
    "srun": 'while [ "${1#--cpus-per-task}" = "$1" ]; do shift; done; shift; exec "$@"',
    "scontrol": 'echo "$@" >> "$here/scontrol.log"',
}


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


@pytest.fixture
def task(tmp_path):
    (tmp_path / "task.yaml").write_text(json.dumps(tiny.TINY | BRIEF))
    return tmp_path / "task.yaml"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def compare(capsys, out):
    def run(config, *flags, code=0):
        found = main(["compare", "--out", *map(str, (out, "--config", config, *flags))])
        printed = capsys.readouterr()
        assert found == code, printed.err
        return printed

    return run


@pytest.fixture
def made_up(monkeypatch):
    return make_up_runs(monkeypatch)


@pytest.fixture
def no_pages(monkeypatch):
    """Drawing would take most of a test's time."""
    monkeypatch.setattr(Report, "write", lambda *_: None)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The folder of Slurm's commands. The user presses Ctrl-C as soon as the suite only watches."""
    folder = tmp_path / "cluster"
    folder.mkdir()
    for name, body in SLURM_COMMANDS.items():
        (folder / name).write_text(f'#!/bin/sh\nhere=$(dirname "$0")\n{body}\n')
        (folder / name).chmod(0o755)
    (folder / "queue").touch()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0)
    interrupt = SimpleNamespace(sleep=lambda _: signal.raise_signal(signal.SIGINT))
    monkeypatch.setattr(driver, "time", interrupt)
    return folder
