"""`WandbLogging` without `fit`."""

import signal

import pytest
import torch
import wandb
from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from wandb_runs import at_step, offline_history, offline_records, quick_config, steps_of

from vdqn_lightning import VDQNModule, WandbLogging

pytestmark = pytest.mark.slow

EVERY_LINE = list(range(20, 201, 20))


def train(folder, overrides=None, ckpt_path=None):
    best = ModelCheckpoint(folder, "best", monitor="eval/return_mean", mode="max")
    trainer = Trainer(
        accelerator="cpu",
        callbacks=[WandbLogging(), best],
        default_root_dir=folder,
        max_epochs=-1,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(VDQNModule(quick_config(overrides)), ckpt_path=ckpt_path)


def test_a_checkpoint_carries_the_run_on(run_dir):
    with at_step(140, lambda: 1 / 0), pytest.raises(ZeroDivisionError):
        train(run_dir)
    best_step = torch.load(run_dir / "best.ckpt")["vdqn"]["clock"]["steps"]
    train(run_dir, {"wandb.log_model": True}, ckpt_path=run_dir / "best.ckpt")

    saved = [*range(20, 141, 20), *(step for step in EVERY_LINE if step > best_step)]
    assert steps_of(offline_history(run_dir)) == saved
    assert len({run.run_id for run in offline_records(run_dir, "run")}) == 1
    assert [end.exit_code for end in offline_records(run_dir, "exit")] == [1, 0]
    assert [artifact.type for artifact in offline_records(run_dir, "artifact")] == ["model"]


def test_lightnings_own_stop_at_sigterm_is_a_preemption(online, run_dir):
    handler = signal.getsignal(signal.SIGTERM)
    with at_step(60, lambda: signal.raise_signal(signal.SIGTERM)), pytest.raises(SystemExit):
        train(run_dir)
    signal.signal(signal.SIGTERM, handler)

    (run,) = online.runs.values()
    assert (run.exit_code, run.preempting) == (143, True)


def test_a_run_that_the_user_opened_is_used_and_left_open(online, run_dir):
    with wandb.init(project="mine", config={"explore.c": "theirs"}) as theirs:
        train(run_dir)
        theirs.log({"after": 1})

    (run,) = online.runs.values()
    assert steps_of(run.history[:-1]) == EVERY_LINE
    assert run.history[-1]["after"] == 1
    assert (run.config["explore.c"], run.config["train.batch_size"]) == ("theirs", 8)
