"""`fit` traces a small network. The plain twin is the same module under a Trainer of one's own."""

import pytest
import torch
from box_envs import EVERY_PART as SAC
from tiny import assert_same_weights, read_lines, tiny_config, weights
from training import train

from vdqn_lightning import RunError, fit
from vdqn_lightning.accel.tracing import Traced
from vdqn_lightning.training import module
from vdqn_lightning.training.callbacks.base import RunCallback
from vdqn_lightning.training.updaters import TracedUpdater

ALL_PARTS = {
    "env.id": "Taxi",
    "env": {"action_mask": True, "count": 2},
    "network": {"quantiles": 3, "heads": 2, "prior_scale": 1.0, "normalize_inputs": True},
    "loss": {"sigma": "td", "sigma_discount": 0.5, "n_step": 2},
    "explore.count_bonus": 0.1,
    "optim.max_grad_norm": 0.1,
}
PICTURES = {"env.id": "MinAtar/Breakout-v0", "network.torso": "small_conv"}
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
    monkeypatch.setattr(module, "TRACE_FROM_UPDATES", 0)
    batches, update = [], TracedUpdater.update
    monkeypatch.setattr(TracedUpdater, "update", lambda s, b: (batches.append(b), update(s, b)))
    return batches


@pytest.mark.parametrize("settings", [ALL_PARTS, PICTURES, PLAIN_DQN, SAC])
def test_traced_updates_equal_eager_ones_bit_for_bit(settings, tmp_path, traced_updates):
    run = fit(tiny_config(settings, tmp_path / "run"))
    eager = train(tiny_config(settings), logged := Lines())
    assert len(traced_updates) == eager.clock.updates == 40
    assert_same_weights(weights(run.dir), eager.state_dict())
    assert untimed(read_lines(run.dir / "metrics.jsonl")) == untimed(logged.lines)


def test_noise_is_never_traced(tmp_path, traced_updates):
    fit(tiny_config({"network.noisy": True, "train.total_steps": 48}, tmp_path / "run"))
    assert not traced_updates


def test_a_traced_run_that_diverges_stops(tmp_path):
    with pytest.raises(RunError, match="diverged"):
        fit(tiny_config({"optim.lr": 1e20}, tmp_path / "run"))


def test_a_trace_follows_changes_in_place_to_what_it_reads():
    weight = torch.ones(2, 3)
    traced = Traced(lambda x: x @ (2 * weight).T + weight.T[0])
    assert traced(torch.ones(1, 3)).tolist() == [[7, 7]]
    weight[1] = 5
    assert traced(torch.full((1, 3), 2.0)).tolist() == [[13, 65]]
