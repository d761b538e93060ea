"""A server that refuses, fails or falls silent."""

import os
import signal
import threading

import psutil
import pytest
from processes import wait_until
from tiny import read_lines
from wandb_runs import at_step, offline_history, ours, quick_config, record_of

from vdqn_lightning import fit, resume
from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.system.signals import stop_signal
from vdqn_lightning.training.wandb import client

pytestmark = pytest.mark.slow


def services():
    """The client's processes. It waits for a living one as the program exits."""
    children = psutil.Process().children()
    return [c for c in children if c.name() == "wandb-core" and c.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("state", ["silent", "failing", "refusing"])
def test_an_outage_at_the_start_ends_in_a_whole_offline_run(online, run_dir, capsys, state):
    online.state = state
    os.environ["WANDB_INIT_TIMEOUT"] = "0.5"
    fit(quick_config({}, run_dir))

    assert online.requests
    assert offline_history(run_dir) == read_lines(run_dir / "metrics.jsonl")
    assert "W&B logs offline, since it cannot start the run online" in capsys.readouterr().err


def test_a_signal_during_a_silent_start_saves_the_run(online, run_dir):
    def signal_once_the_client_waits():
        wait_until(lambda: online.requests)
        os.kill(os.getpid(), signal.SIGTERM)

    online.state = "silent"
    os.environ["WANDB_INIT_TIMEOUT"] = "0.5"
    threading.Thread(target=signal_once_the_client_waits).start()
    with at_step(20, lambda: wait_until(stop_signal)), pytest.raises(Stopped):
        fit(quick_config({}, run_dir))
    assert record_of(run_dir)["status"] == "stopped"
    assert offline_history(run_dir) == read_lines(run_dir / "metrics.jsonl")


def test_a_signal_ends_a_run_in_an_outage_and_its_resume_sends_the_rest(
    online, run_dir, monkeypatch, capsys
):
    def fall_silent_and_signal():
        online.state = "silent"
        signal.raise_signal(signal.SIGTERM)

    os.environ["WANDB_FINISH_TIMEOUT"] = "1e6"
    with monkeypatch.context() as hurried:
        hurried.setattr(client, "GRACE_SECONDS", 0.2)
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
        monkeypatch.setattr(client, "GRACE_SECONDS", 0.5)
    else:
        monkeypatch.setattr(client, "_kill", lambda: pytest.fail("not needed"))
    os.environ["WANDB_FINISH_TIMEOUT"] = "0.2"
    with at_step(60, lambda: setattr(online, "state", "failing")):
        fit(quick_config({"wandb.log_model": log_model}, run_dir))

    assert record_of(run_dir)["status"] == "finished"
    assert "wandb sync --include-online" in capsys.readouterr().err
    assert not services()


def test_the_death_of_the_clients_process_costs_one_warning_and_no_later_run(
    online, run_dir, capsys
):
    with at_step(60, lambda: services()[0].kill()):
        fit(quick_config({}, run_dir))

    assert record_of(run_dir)["status"] == "finished"
    assert capsys.readouterr().err.count("W&B did not take all") == 1

    later = fit(quick_config({}, run_dir.with_name("later"))).dir
    assert len(online.runs[record_of(later)["wandb_id"]].history) == 10
