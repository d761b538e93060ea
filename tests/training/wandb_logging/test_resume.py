"""How a run ends in W&B, and how it goes on."""

import os
import shutil
import signal
import subprocess
import sys
from functools import partial

import processes
import pytest
import wandb
from tiny import read_lines
from wandb_runs import (
    at_step,
    flags,
    offline_history,
    ours,
    quick_config,
    record_of,
    signal_at_step,
    steps_of,
)

from vdqn_lightning import WandbLogging, fit, resume
from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.system.signals import stop_signal

pytestmark = pytest.mark.slow

EVERY_LINE = list(range(20, 201, 20))


def crash(run_dir, overrides=None):
    """At step 160, three lines after the checkpoint."""
    with at_step(160, lambda: 1 / 0), pytest.raises(ZeroDivisionError):
        fit(quick_config(overrides, run_dir))


def stop(run_dir, number, overrides=None):
    with at_step(120, lambda: signal.raise_signal(number)), pytest.raises(Stopped):
        fit(quick_config(overrides, run_dir))


def sync(run_dir, *options):
    command = [sys.executable, "-m", "wandb", "sync", *options, run_dir / "wandb"]
    subprocess.run(command, check=True, timeout=240)


def test_a_crash_shows_as_failed_and_its_resume_repeats_no_step(online, run_dir):
    crash(run_dir)
    (run,) = online.runs.values()
    assert (run.exit_code, run.preempting, steps_of(run.history)[-1]) == (1, False, 160)

    resume(run_dir)
    assert len(online.runs) == 1
    assert (run.exit_code, steps_of(run.history)) == (0, EVERY_LINE)


def test_a_preempted_job_goes_on_in_its_run_and_project(online, run_dir):
    os.environ["WANDB_PROJECT"] = "first"
    stop(run_dir, signal.SIGTERM)
    (run,) = online.runs.values()
    assert (run.exit_code, run.preempting) == (143, True)

    del os.environ["WANDB_PROJECT"]
    wandb.teardown()
    resume(run_dir, {"train.total_steps": 240})
    assert len(online.runs) == 1
    assert ours(run.history) == read_lines(run_dir / "metrics.jsonl")
    assert (run.fields["project"], run.config["train.total_steps"]) == ("first", 240)


def test_offline_stretches_sync_into_one_run_with_each_step_once(server, run_dir):
    crash(run_dir, {"log.every_steps": 1})
    resume(run_dir)
    assert max(path.stat().st_size for path in run_dir.glob("wandb/*/*.wandb")) > 64 * 1024

    written = offline_history(run_dir)
    os.environ.update(server.login())
    sync(run_dir)
    (run,) = server.runs.values()
    assert steps_of(run.history) == list(range(1, 201))
    assert ours(run.history) == written  # so the tests' reader agrees with W&B's
    assert run.exit_code == 0


def test_a_hard_kill_leaves_no_gap_and_no_repeat_offline(server, run_dir):
    killer = partial(signal_at_step, 160, signal.SIGKILL)
    processes.run("fit", *flags(run_dir), prepare=killer, code=-signal.SIGKILL)
    first_id = record_of(run_dir)["wandb_id"]
    resume(run_dir)

    os.environ.update(server.login())
    sync(run_dir)
    assert steps_of(server.runs[first_id].history) == EVERY_LINE
    assert {path.name for path in run_dir.glob("wandb/*/*.wandb")} == {f"run-{first_id}.wandb"}


@pytest.mark.parametrize("synced", [False, True])
def test_a_killed_stretch_is_replaced_from_its_own_start_unless_it_was_synced(run_dir, synced):
    stop(run_dir, signal.SIGTERM)
    with pytest.MonkeyPatch.context() as patch:  # As after a kill, the end is never recorded.
        patch.setattr(WandbLogging, "_close", lambda *_: wandb.finish())
        resume(run_dir)
    killed = max(run_dir.glob("wandb/offline-run-*/*.wandb"), key=os.path.getmtime)
    os.truncate(killed, 100)
    if synced:
        killed.with_suffix(".wandb.synced").touch()

    resume(run_dir, {"train.total_steps": 220})
    uploaded = range(140, 201) if synced else ()
    assert steps_of(offline_history(run_dir)) == [
        s for s in [*EVERY_LINE, 220] if s not in uploaded
    ]


def test_files_that_were_cleaned_away_are_not_sent_again(run_dir):
    stop(run_dir, signal.SIGUSR1)
    shutil.rmtree(run_dir / "wandb")
    resume(run_dir)
    assert steps_of(offline_history(run_dir)) == [140, 160, 180, 200]


def test_going_online_sends_what_was_offline_once(online, run_dir):
    stop(run_dir, signal.SIGTERM, {"wandb.mode": "offline"})
    resume(run_dir, {"wandb.mode": "online"})
    sync(run_dir)

    (run,) = online.runs.values()
    assert ours(run.history) == read_lines(run_dir / "metrics.jsonl")


@pytest.mark.parametrize(
    ("number", "ending"), [(signal.SIGTERM, (0, False)), (signal.SIGUSR1, (138, True))]
)
def test_a_sweep_requeues_a_preempted_trial_but_not_one_that_it_stopped(
    online, run_dir, number, ending
):
    os.environ.update(WANDB_SWEEP_ID="sweep1", WANDB_RUN_ID="trial", WANDB_PROJECT="sweeps")
    stop(run_dir, number, {"wandb.project": "other"})

    run = online.runs["trial"]
    assert (run.exit_code, run.preempting) == ending
    assert run.fields["project"] == record_of(run_dir)["wandb_project"] == "sweeps"


@pytest.mark.parametrize("ignores_sigint", [False, True])
def test_the_stop_button_saves_the_run_and_is_no_preemption(online, run_dir, ignores_sigint):
    def press():
        if ignores_sigint:  # as a launcher's rank does; `fit` puts the handler back
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        wandb.run.settings.stop_fn()  # as the client does, at its next poll of the server
        processes.wait_until(stop_signal)

    with at_step(20, press), pytest.raises(Stopped):
        fit(quick_config({}, run_dir))
    (run,) = online.runs.values()
    assert (run.exit_code, run.preempting) == (0, False)
    assert record_of(run_dir)["status"] == "stopped"
