"""A server that refuses, fails or falls silent."""

import os
import signal
import threading

import psutil
import pytest
import wandb
from processes import wait_until
from tiny import read_lines
from wandb_runs import at_step, offline_history, ours, quick_config, record_of

from vdqn_lightning import fit, resume
from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.training.wandb import sender


def services():
    """The client's processes. It waits for a living one as the program exits."""
    children = psutil.Process().children()
    return [c for c in children if c.name() == "wandb-core" and c.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("state", ["silent", "failing", "refusing"])
def test_an_outage_at_the_start_ends_in_a_whole_offline_run(
    online, run_dir, monkeypatch, capsys, state
):
    online.state = state
    os.environ["WANDB_INIT_TIMEOUT"] = "0.5"
    monkeypatch.setattr(sender, "START_SECONDS", 0)
    fit(quick_config({}, run_dir))

    assert online.requests
    assert offline_history(run_dir) == read_lines(run_dir / "metrics.jsonl")
    assert "W&B logs offline, since it cannot start the run online" in capsys.readouterr().err


def test_a_signal_during_a_silent_start_ends_in_a_whole_offline_run(online, run_dir, monkeypatch):
    def signal_once_the_client_waits():
        wait_until(lambda: online.requests)
        signal.raise_signal(signal.SIGTERM)

    online.state = "silent"
    os.environ["WANDB_INIT_TIMEOUT"] = "1e6"
    monkeypatch.setattr(sender, "START_SECONDS", 0)
    monkeypatch.setattr(sender, "SIGNAL_SECONDS", 0.2)
    with at_step(60, signal_once_the_client_waits), pytest.raises(Stopped):
        fit(quick_config({}, run_dir))
    assert offline_history(run_dir) == read_lines(run_dir / "metrics.jsonl")


def test_a_signal_ends_a_run_in_an_outage_and_its_resume_sends_the_rest(
    online, run_dir, monkeypatch, capsys
):
    def fall_silent_and_signal():
        online.state = "silent"
        signal.raise_signal(signal.SIGTERM)

    os.environ["WANDB_FINISH_TIMEOUT"] = "1e6"
    with monkeypatch.context() as hurried:
        hurried.setattr(sender, "SIGNAL_SECONDS", 0.2)
        with at_step(120, fall_silent_and_signal), pytest.raises(Stopped):
            fit(quick_config({}, run_dir))
    assert not services()
    assert "W&B did not take all of this run" in capsys.readouterr().err

    online.state = "up"
    resume(run_dir)
    (run,) = online.runs.values()
    assert ours(run.history) == read_lines(run_dir / "metrics.jsonl")


@pytest.mark.parametrize("log_model", [False, True])
def test_an_outage_that_lasts_to_the_end_does_not_fail_the_run(
    online, run_dir, capsys, monkeypatch, log_model
):
    if log_model:  # the client's own timeout does not cover an artifact, so we end its process
        monkeypatch.setattr(sender, "LOCAL_SECONDS", 2)
    else:
        monkeypatch.setattr(sender.private, "kill_uploader", lambda: pytest.fail("not needed"))
    os.environ["WANDB_FINISH_TIMEOUT"] = "0.2"
    with at_step(60, lambda: setattr(online, "state", "failing")):
        fit(quick_config({"wandb.log_model": log_model}, run_dir))

    assert record_of(run_dir)["status"] == "finished"
    assert "wandb sync --include-online" in capsys.readouterr().err
    assert not services()


def test_training_goes_on_while_the_client_hangs(run_dir, monkeypatch):
    trained, log = threading.Event(), wandb.Run.log

    def hang_and_log(*arguments):
        assert trained.wait(240)
        log(*arguments)

    monkeypatch.setattr(wandb.Run, "log", hang_and_log)
    with at_step(200, trained.set):
        fit(quick_config({}, run_dir))
    assert offline_history(run_dir) == read_lines(run_dir / "metrics.jsonl")


def test_the_death_of_the_clients_process_costs_one_warning_and_no_later_run(
    online, run_dir, capsys
):
    with at_step(60, lambda: services()[0].kill()):
        fit(quick_config({}, run_dir))

    assert record_of(run_dir)["status"] == "finished"
    assert capsys.readouterr().err.count("W&B did not take all") == 1

    later = fit(quick_config({}, run_dir.with_name("later"))).dir
    assert len(online.runs[record_of(later)["wandb_id"]].history) == 10
