"""A live run's folder is deleted, and a new run takes its name."""

import shutil
import signal

import pytest
from faults import TRIPPED
from processes import finish, start_ranks
from runs import command, contents
from tiny import tiny_config

from vdqn_lightning import RunError, fit
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.training.callbacks.progress import Progress

NEVER = {"log.every_steps": 1000, "eval.every_steps": 0, "checkpoint.every_steps": 0}


@pytest.fixture(scope="module")
def other_run(tmp_path_factory):
    return fit(tiny_config({"seed": 1}, tmp_path_factory.mktemp("other") / "run")).dir


def replace(folder, other_run):
    shutil.rmtree(folder)
    shutil.copytree(other_run, folder)


@pytest.mark.parametrize(
    "next_write",
    [{"log.every_steps": 20}, {"eval.every_steps": 80}, {"checkpoint.every_steps": 100}, {}],
    ids=["a line", "an evaluation", "a checkpoint", "the end"],
)
def test_the_old_run_stops_and_the_new_one_is_whole(tmp_path, other_run, monkeypatch, next_write):
    folder, left = tmp_path / "run", [other_run]

    def replace_once(self, *_):
        if left:
            replace(folder, left.pop())

    monkeypatch.setattr(Progress, "on_train_batch_start", replace_once)
    with pytest.raises(RunError, match="was deleted or moved"):
        fit(tiny_config(NEVER | next_write, folder))
    assert contents(folder) == contents(other_run)


@pytest.mark.slow
def test_no_rank_saves_into_the_new_run(tmp_path, other_run):
    folder, overrides = tmp_path / "run", TRIPPED | NEVER | {"trainer.devices": 2}
    ranks = start_ranks(2, *command(folder, overrides), env={"FAULT": "idle batch 60 0"})
    ranks[0].wait_for("idle in process")
    replace(folder, other_run)
    ranks[0].signal(signal.SIGTERM)
    finish(ranks, code=1)
    assert "was deleted or moved" in ranks[0].stderr
    assert contents(folder) == contents(other_run)


def test_a_deleted_folder_is_not_made_again(tmp_path):
    folder = RunFolder(tmp_path / "run")
    with pytest.raises(RunError, match="was deleted"), folder.locked(), folder.running("fit"):
        shutil.rmtree(folder.path)
    assert not folder.path.exists()
