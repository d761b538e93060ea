"""Ranks that `vdqn fit` starts by itself. Each loads torch anew, so the cases are few."""

import re
import signal
from functools import partial

import psutil
import pytest
from faults import TRIPPED, pose_as_script
from processes import finish, meeting_place, run, start, start_ranks, wait_until
from runs import assert_same_run, command, record
from tiny import assert_same_weights, weights

pytestmark = pytest.mark.slow
TWO = TRIPPED | {"trainer.devices": 2, "run.if_exists": "resume"}


def train_forked(folder):
    finish(start_ranks(2, *command(folder, TWO)))
    return folder


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train_forked(tmp_path_factory.mktemp("unbroken") / "run")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


def test_ctrl_c_saves_both_ranks_and_no_rank_runs_the_callers_script(tmp_path, unbroken):
    (tmp_path / "script.py").write_text("raise SystemExit('the script ran again')")
    options = {"env": {"FAULT": "idle batch 132 1"}}
    options["prepare"] = partial(pose_as_script, tmp_path / "script.py")
    with start(*command(tmp_path / "run", TWO), **options) as job:
        job.wait_for("idle in process")
        for rank in psutil.Process(job.pid).children():
            rank.send_signal(signal.SIGUSR2)  # Slurm's warning is for the launcher to answer
        job.signal(signal.SIGINT)
        assert job.wait() == 130
    assert "vdqn fit --resume" in job.stderr.splitlines()[-1]
    # The ranks next ask each other at the next line of the log.
    assert record(tmp_path / "run").items() >= {"status": "stopped", "agent_steps": 140}.items()
    assert_same_run(train_forked(tmp_path / "run"), unbroken)


def test_dead_rank_ends_the_job_even_if_the_other_is_stuck(tmp_path, unbroken):
    with start(*command(tmp_path / "run", TWO), env={"FAULT": "hang batch 132 0"}) as job:
        job.wait_for("hanging in process")
        stuck = int(re.search(r"hanging in process (\d+)", job.stderr)[1])
        ranks = psutil.Process(job.pid).children()
        next(rank for rank in ranks if rank.pid != stuck).kill()
        assert job.wait() == 1
        assert list(map(has_ended, ranks)) == [True, True]
    assert "Rank 1 was killed by signal 9" in job.stderr.splitlines()[-1]
    assert record(tmp_path / "run")["status"] == "failed"
    assert_same_run(train_forked(tmp_path / "run"), unbroken)


def test_ranks_die_with_their_launcher_and_hold_the_folder_until_then(tmp_path):
    arguments = command(tmp_path / "run", TWO)
    with start(*arguments) as job:
        launcher = psutil.Process(job.pid)
        wait_until(lambda: [rank.num_threads() > 1 for rank in launcher.children()] == [True] * 2)
        ranks = launcher.children()
        ranks[0].suspend()
        wait_until(lambda: ranks[0].status() == psutil.STATUS_STOPPED)
        launcher.kill()
        assert "Another process is training" in run(*arguments, code=2).stderr
        ranks[0].resume()
        wait_until(lambda: all(map(has_ended, ranks)))
    assert not (tmp_path / "run" / "checkpoints").exists()


def test_two_nodes_make_one_run_and_agree_on_its_folder(tmp_path, unbroken):
    nameless = ("--run.root", tmp_path / "runs", "--run.name", "null")
    arguments, place = command(tmp_path / "run", {"trainer.num_nodes": 2}), meeting_place()
    first, second = (start(*arguments, *nameless, env=place | {"NODE_RANK": n}) for n in "01")
    finish([first, second])
    (folder,) = (tmp_path / "runs").iterdir()
    assert first.stdout == second.stdout == f"{folder}\n"
    assert_same_weights(weights(folder), weights(unbroken))
