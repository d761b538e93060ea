"""The fast paths of `fit`, together. Their twin is the same module under a plain Trainer."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from box_envs import EVERY_PART as SAC
from runs import checkpoint
from tiny import assert_same_weights, read_lines, tiny_config, weights
from training import train

from vdqn_lightning import RunError, fit
from vdqn_lightning.accel import traced_update
from vdqn_lightning.accel.trace import Traced
from vdqn_lightning.accel.traced_update import TracedUpdate
from vdqn_lightning.training.callbacks.base import RunCallback

ALL_PARTS = {
    "env.id": "Taxi",
    "env": {"action_mask": True, "count": 2},
    "network": {"quantiles": 3, "heads": 2, "prior_scale": 1.0, "normalize_inputs": True},
    "loss": {"sigma": "td", "sigma_discount": 0.5, "n_step": 2},
    "explore.count_bonus": 0.1,
    "optim.max_grad_norm": 0.1,
}
PICTURES = {"env.id": "MinAtar/Breakout-v0", "network.torso": "small_conv"}
COIN_FLIP = {"loss.sigma": "standard_error", "explore": {"bonus": "coin_flip", "count_bonus": 1.0}}
RND = {"explore": {"bonus": "rnd", "reward_bonus": 1.0}, "env.normalize_rewards": True}
PLAIN_DQN = {"loss": {"sigma": "none", "double": False}, "network.dueling": False}


class Lines(RunCallback):
    def __init__(self):
        self.lines = []

    def on_metrics(self, line):
        self.lines.append(line)


def untimed(lines):
    return [{k: v for k, v in line.items() if not k.startswith("time/")} for line in lines]


@pytest.fixture(autouse=True)
def traced_updates(monkeypatch):
    """For each update of the traced path, whether it ran without Python."""
    monkeypatch.setattr(traced_update, "MIN_UPDATES", 0)
    replayed, update = [], TracedUpdate.__call__

    def noted(self, batch):
        replayed.append(self.passes.is_verified and self.acting.is_verified)
        update(self, batch)

    monkeypatch.setattr(TracedUpdate, "__call__", noted)
    return replayed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "threads"),
    [*itertools.product([ALL_PARTS, PICTURES, PLAIN_DQN, SAC], [1, 2]), (COIN_FLIP, 1), (RND, 2)],
)
def test_traced_updates_equal_plain_ones_bit_for_bit(
    settings, threads, tmp_path, traced_updates, set_threads
):
    run = fit(tiny_config(settings | {"trainer.threads": threads}, tmp_path / "run"))
    set_threads(threads)
    plain = train(tiny_config(settings), logged := Lines())
    assert len(traced_updates) == plain.clock.updates == 40
    assert all(traced_updates[4:])
    assert_same_weights(weights(run.dir), plain.state_dict())
    assert untimed(read_lines(run.dir / "metrics.jsonl")) == untimed(logged.lines)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("precision", "tolerance"), [("32", 1e-4), ("bf16", 0.05)])
def test_large_convolutions_get_the_plain_gradients(
    precision, tolerance, threads, tmp_path, traced_updates
):
    """Adam's first moments sum the gradients. Its tiny rate keeps both runs at the same weights."""
    settings = {"env.id": "vdqn/Catch-v0", "trainer.precision": precision, "replay.alpha": 0}
    settings |= {"optim.lr": 1e-12, "train.total_steps": 64, "eval.every_steps": 0}
    settings |= {"explore.epsilon_start": 1, "explore.epsilon_end": 1}
    (optimizer,) = train(tiny_config(settings)).trainer.optimizers
    run = fit(tiny_config(settings | {"trainer.threads": threads}, tmp_path / "run"))
    (found,) = checkpoint(run.dir)["optimizer_states"]
    assert not traced_updates
    for number, plain in optimizer.state_dict()["state"].items():
        error = found["state"][number]["exp_avg"] - plain["exp_avg"]
        assert error.norm() <= tolerance * plain["exp_avg"].norm()


@pytest.mark.slow
@pytest.mark.parametrize("sync_steps", [3, 6])
def test_skipping_lightnings_loop_moves_no_sync_rate_or_line(sync_steps, tmp_path):
    """Each step of the four environments owes two updates."""
    settings = {"env.count": 4, "train.update_every_steps": 2, "optim.lr_end": 0}
    settings |= {"train.target_sync_every_steps": sync_steps, "train.total_steps": 120}
    run = fit(tiny_config(settings, tmp_path / "run"))
    assert_same_weights(
        weights(run.dir), train(tiny_config(settings), logged := Lines()).state_dict()
    )
    assert untimed(read_lines(run.dir / "metrics.jsonl")) == untimed(logged.lines)


def test_noise_is_never_traced(tmp_path, traced_updates):
    fit(tiny_config({"network.noisy": True, "train.total_steps": 48}, tmp_path / "run"))
    assert not traced_updates


def test_a_trace_that_cannot_be_recorded_costs_only_speed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(torch.jit, "script", None)
    settings = {"train.total_steps": 60}
    run = fit(tiny_config(settings, tmp_path / "run"))
    assert "slower than usual" in capsys.readouterr().err
    assert_same_weights(weights(run.dir), train(tiny_config(settings)).state_dict())


def test_a_trace_that_missed_some_work_is_not_used():
    def doubled_on_another_thread(x):
        with ThreadPoolExecutor() as pool:
            return (x + pool.submit(x.clone).result(),)

    traced = Traced(doubled_on_another_thread)
    assert [traced(torch.tensor([value]))[0].item() for value in (1.0, 2.0, 3.0)] == [2, 4, 6]


def test_a_traced_run_that_diverges_stops(tmp_path):
    with pytest.raises(RunError, match="diverged"):
        fit(tiny_config({"optim.lr": 1e20}, tmp_path / "run"))


def test_a_trace_follows_changes_in_place_to_what_it_reads():
    weight = torch.ones(2, 3)
    traced = Traced(lambda x: (x @ (2 * weight).T + weight.T[0],))
    assert [traced(torch.ones(1, 3))[0].tolist() for _ in range(2)] == [[[7, 7]]] * 2
    assert traced.is_verified
    weight[1] = 5
    assert traced(torch.full((1, 3), 2.0))[0].tolist() == [[13, 65]]
