"""The exit code says how the work went, whatever users' code and the streams do."""

import os
import subprocess
import sys

import pytest
from runs import record
from tiny import TINY, read_lines

from vdqn_lightning.cli import main

FIT = ["fit", "--run.name=run", *(f"--{key}={value}" for key, value in TINY.items())]
USERS_CODE = """
import sys
from lightning import Callback

def torso(*_):
    sys.exit()

class Quits(Callback):
    def on_train_batch_end(self, *_):
        sys.exit(0)

class Talks(Callback):
    def on_train_batch_end(self, *_):
        print("a step", flush=True)
"""


@pytest.fixture(autouse=True)
def beside_users_code(tmp_path, monkeypatch):
    (tmp_path / "exits_late.py").write_text(USERS_CODE)
    (tmp_path / "exits_at_once.py").write_text("import sys\nsys.exit(0)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture
def unread():
    """The descriptor of a pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(
    "flag",
    [
        "--loss.sigma=exits_at_once:loss",
        "--network.torso=exits_late:torso",
        "--trainer.callbacks=exits_late:Quits",
    ],
)
def test_sys_exit_in_users_code_is_a_failure_that_names_its_place(flag, tmp_path, capsys):
    assert main([*FIT, flag]) == 1
    assert f"{flag.partition('=')[2].partition(':')[0]}.py, line" in capsys.readouterr().err
    if "callbacks" in flag:
        assert record(tmp_path / "runs/run")["status"] == "failed"


@pytest.mark.slow
def test_sys_exit_on_every_rank_is_a_failure_too(tmp_path):
    assert main([*FIT, "--trainer.callbacks=exits_late:Quits", "--trainer.devices=2"]) == 1
    assert record(tmp_path / "runs/run")["status"] == "failed"


def test_a_run_finishes_though_nothing_reads_what_it_prints(unread, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, os.fdopen(os.dup(unread), "w") as stdout:
        patch.setattr("sys.stdout", stdout)
        assert main([*FIT, "--trainer.callbacks=exits_late:Talks"]) == 0
    assert record(tmp_path / "runs/run")["status"] == "finished"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("--version", 0),
        ("fit --help", 0),
        ("fit --print_config >&-", 0),
        ("fit --sed 1", 2),
        ("fit --print_config > /dev/full", 1),
    ],
)
def test_a_closed_stream_leaves_the_exit_code_and_a_full_disk_does_not(unread, line, code):
    if "/dev/full" in line and sys.platform != "linux":
        pytest.skip("needs /dev/full")
    command = ["sh", "-c", f'"$0" -m vdqn_lightning {line}', sys.executable]
    assert subprocess.call(command, stdout=unread, stderr=unread) == code


@pytest.mark.parametrize(("total_steps", "code"), [(100, 2), (101, 0)])
def test_n_step_returns_must_leave_time_for_an_update(total_steps, code, tmp_path, capsys):
    flags = ["--env.count=10", "--loss.n_step=11", f"--train.total_steps={total_steps}"]
    assert main([*FIT, *flags]) == code
    if code:
        assert "makes the prefill 100 steps long" in capsys.readouterr().err
        assert not (tmp_path / "runs").exists()
    else:
        assert read_lines(tmp_path / "runs/run/metrics.jsonl")[-1]["updates"] == 2
