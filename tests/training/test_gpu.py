"""Plain CUDA, without graphs."""

import pytest
import spy
import torch
from faults import TRIPPED
from processes import finish, run, start_ranks
from runs import checkpoint, command, record, untimed_metrics
from tiny import assert_same_weights, tiny_config, weights

from vdqn_lightning import evaluate, fit

pytestmark = pytest.mark.gpu

CUDA = {"trainer.accelerator": "cuda"}
EVERY_PART = (
    {"env.id": "vdqn/Catch-v0", "network.noisy": True, "network.quantiles": 3, "loss.n_step": 3}
    | {"network.heads": 2, "network.prior_scale": 1}
    | {"explore.count_bonus": 1, "loss.sigma_discount": 0.9, "train.shift_pixels": 2}
)


@pytest.mark.parametrize("precision", ["32", "auto"])
def test_every_part_trains_and_the_agent_plays_from_its_file(tmp_path, precision):
    folder = tmp_path / "run"
    fit(tiny_config(CUDA | EVERY_PART | {"trainer.precision": precision}, folder))
    assert checkpoint(folder)["callbacks"]["LastCheckpoint"]["machine"]["the device"] == "cuda"
    assert untimed_metrics(folder)[-1]["updates"] == 40
    assert len(evaluate(folder, 3).returns) == 3


def test_stopped_run_ends_close_to_an_unbroken_one(tmp_path):
    run(*command(tmp_path / "unbroken", CUDA | TRIPPED))
    run(*command(tmp_path / "run", CUDA | TRIPPED), env={"FAULT": "SIGTERM batch 180"}, code=143)
    assert "warning" not in run("fit", "--resume", tmp_path / "run", "--trust").stderr
    torch.testing.assert_close(weights(tmp_path / "run"), weights(tmp_path / "unbroken"))


@pytest.mark.parametrize(("before", "after"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_run_moves_to_another_device_and_says_so(tmp_path, before, after):
    run(*command(tmp_path / "run", {"trainer.accelerator": before}))
    changes = ("--trainer.accelerator", after, "--train.total_steps", 240)
    process = run("fit", "--resume", tmp_path / "run", *changes)
    assert f"the device was {before} and is {after}" in process.stderr
    assert record(tmp_path / "run")["agent_steps"] == 240


def test_two_gpus_hold_identical_weights(tmp_path):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two CUDA devices")
    overrides = CUDA | {"trainer.devices": 2, "trainer.callbacks": ["spy:Spy"]}
    env = {"SPY": str(tmp_path), "NCCL_SOCKET_IFNAME": "lo"}
    finish(start_ranks(2, *command(tmp_path / "run", overrides), env=env))
    assert_same_weights(*(rank["weights"] for rank in spy.reports(tmp_path)))
