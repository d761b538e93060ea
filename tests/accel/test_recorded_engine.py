"""The trace, with all parts together. Its twin is the same module under a plain Trainer."""

import itertools

import own_losses
import pytest
import torch
from any_engine import WIDE
from box_envs import EVERY_PART as SAC
from gradients import assert_plain_gradients
from lightning.pytorch.callbacks import EarlyStopping, LambdaCallback
from runs import record
from tiny import assert_same_weights, read_lines, tiny_config, weights
from training import train

from vdqn_lightning import RunError, VDQNModule, fit
from vdqn_lightning.accel.recording import record as recording_of
from vdqn_lightning.accel.trace import traced
from vdqn_lightning.training import engines
from vdqn_lightning.training.callbacks.base import RunCallback

ALL_PARTS = {
    "env.id": "Taxi",
    "env": {"action_mask": True, "count": 2},
    "network": {"quantiles": 3, "heads": 2, "prior_scale": 1.0, "normalize_inputs": True},
    "loss": {"sigma": "td", "sigma_discount": 0.5, "n_step": 2},
    "loss.cut_n_step": True,
    "loss.advantage_learning": 0.5,
    "explore": {"count_bonus": 0.1, "c_scales": [0, 3], "episodic": "first_visit"},
    "eval.average_steps": 64,
    "optim.max_grad_norm": 0.1,
}
PICTURES = {"env.id": "MinAtar/Breakout-v0", "network": {"torso": "small_conv", "layer_norm": True}}
COIN_FLIP = {"loss.sigma": "standard_error", "explore": {"bonus": "coin_flip", "count_bonus": 1.0}}
RND = {"explore": {"bonus": "rnd", "reward_bonus": 1.0}, "env.normalize_rewards": True}
PLAIN_DQN = {"loss": {"sigma": "none", "double": False}, "network.dueling": False}
NOISY = {"network.noisy": True, "loss.sigma_discount": 0.5, "explore.c_end": 2, "optim.lr_end": 0}
OWN_LOSS = {"loss.sigma": "own_losses:upside", "loss.target": "own_losses:soft_target"}
RMSPROP = {"optim.optimizer": "torch.optim:RMSprop", "optim.lr_end": 0}


class Lines(RunCallback):
    def __init__(self):
        self.lines = []

    def on_metrics(self, line):
        self.lines.append(line)


def untimed(lines):
    return [{k: v for k, v in line.items() if not k.startswith("time/")} for line in lines]


@pytest.fixture(autouse=True)
def _short_runs_are_traced(monkeypatch):
    monkeypatch.setattr(engines, "MIN_TRACED_UPDATES", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "threads"),
    [
        *itertools.product([ALL_PARTS, SAC, PLAIN_DQN, COIN_FLIP, RND, RMSPROP, WIDE], [1]),
        (NOISY | OWN_LOSS, 1),
        # Threads change how a convolution's gradient is summed.
        (PICTURES | {"train.shift_pixels": 1}, 2),
    ],
)
def test_traced_updates_equal_plain_ones_bit_for_bit(settings, threads, tmp_path, set_threads):
    run = fit(tiny_config(settings | {"trainer.threads": threads}, tmp_path / "run"))
    set_threads(threads)
    plain = train(tiny_config(settings), logged := Lines())
    assert (record(run.dir)["engine"], plain.clock.updates) == ("trace", 40)
    assert_same_weights(weights(run.dir), plain.state_dict())
    assert untimed(read_lines(run.dir / "metrics.jsonl")) == untimed(logged.lines)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("precision", "tolerance"), [("32", 1e-4), ("bf16", 0.05)])
def test_large_convolutions_get_the_plain_gradients(precision, tolerance, threads, tmp_path):
    settings = {"env.id": "vdqn/Catch-v0", "trainer.precision": precision}
    only_in_fit = {"trainer.threads": threads}
    assert_plain_gradients(settings, only_in_fit, "eager", tolerance, tmp_path / "run")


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


def test_only_a_hook_for_each_batch_makes_lightning_step_at_each_update(tmp_path, monkeypatch):
    steps, step = [], VDQNModule.training_step
    monkeypatch.setattr(VDQNModule, "training_step", lambda *given: steps.append(step(*given)))

    def run_with(name, callback):
        steps.clear()
        run = fit(tiny_config({"optim.lr_end": 0}, tmp_path / name), callbacks=[callback])
        return record(run.dir)["engine"], len(steps) >= 40

    assert run_with("epochs", EarlyStopping("eval/return_mean")) == ("trace", False)
    assert run_with("batches", LambdaCallback(on_train_batch_end=lambda *_: 0)) == ("trace", True)
    assert run_with("gradients", LambdaCallback(on_after_backward=lambda *_: 0))[0] == "eager"
    assert_same_weights(weights(tmp_path / "epochs"), weights(tmp_path / "batches"))
    assert_same_weights(weights(tmp_path / "epochs"), weights(tmp_path / "gradients"))


def freeze(trainer, module):
    module.online.torso.requires_grad_(False)


def replace_memory(trainer, module):
    weight = next(module.online.parameters())
    weight.data = 0.5 * weight.data


def decay_weights(trainer, module):
    trainer.optimizers[0].param_groups[0]["weight_decay"] = 1.0


def halve_features(trainer, module):
    module.online.torso.register_forward_hook(lambda layer, given, features: features / 2)


@pytest.mark.parametrize("change", [freeze, replace_memory, decay_weights, halve_features])
def test_what_a_callback_changes_after_the_recording_is_obeyed(change, tmp_path):
    settings = {"train.total_steps": 120}
    callback = LambdaCallback(on_train_epoch_end=change)
    run = fit(tiny_config(settings, tmp_path / "run"), callbacks=[callback])
    assert_same_weights(weights(run.dir), train(tiny_config(settings), callback).state_dict())


def test_a_variable_of_a_loss_that_is_changed_from_outside_is_obeyed(tmp_path, monkeypatch):
    settings = {"loss.sigma": "own_losses:scaled", "train.total_steps": 120}
    anneal = LambdaCallback(
        on_train_start=lambda *_: monkeypatch.setattr(own_losses, "SCALE", 1.0),
        on_train_epoch_end=lambda *_: monkeypatch.setattr(own_losses, "SCALE", 5.0),
    )
    run = fit(tiny_config(settings, tmp_path / "run"), callbacks=[anneal])
    assert_same_weights(weights(run.dir), train(tiny_config(settings), anneal).state_dict())


def test_a_group_of_weights_that_a_callback_adds_at_the_start_is_obeyed(tmp_path):
    def split_off_a_weight(trainer, module):
        (optimizer,) = trainer.optimizers
        optimizer.add_param_group({"params": optimizer.param_groups[0]["params"].pop(), "lr": 0.1})

    settings, split = {"train.total_steps": 60}, LambdaCallback(on_train_start=split_off_a_weight)
    run = fit(tiny_config(settings, tmp_path / "run"), callbacks=[split])
    assert_same_weights(weights(run.dir), train(tiny_config(settings), split).state_dict())


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("branching", "RuntimeError"),
        ("through_numpy", "other results"),
        ("jittered", "random numbers"),
        ("counting", "variables of its own"),
        ("Annealed", "variables of its own"),
    ],
)
def test_a_loss_that_a_recording_would_change_runs_eagerly(name, cause, tmp_path, capsys):
    arguments = {"after": 10**7} if name == "counting" else {}
    sigma = {"class_path": f"own_losses:{name}", "init_args": arguments}
    settings = {"loss.sigma": sigma, "train.total_steps": 60}
    run = fit(tiny_config(settings, tmp_path / "run"))
    assert record(run.dir)["engine"] == "eager"
    assert cause in capsys.readouterr().err
    if name != "jittered":  # whose generator a plain Trainer does not seed
        assert_same_weights(weights(run.dir), train(tiny_config(settings)).state_dict())


def test_a_trace_that_cannot_be_recorded_costs_only_speed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(torch.jit, "script", None)
    settings = {"train.total_steps": 60}
    run = fit(tiny_config(settings, tmp_path / "run"))
    assert "This run is slower" in capsys.readouterr().err
    assert_same_weights(weights(run.dir), train(tiny_config(settings)).state_dict())


def test_a_traced_run_that_diverges_stops(tmp_path):
    with pytest.raises(RunError, match="diverged"):
        fit(tiny_config({"optim.lr": 1e20}, tmp_path / "run"))


def test_a_trace_follows_changes_in_place_to_what_it_reads():
    weight = torch.ones(2, 3)
    replay = traced(recording_of(lambda x: x @ (2 * weight).T + weight.T[0], [torch.ones(1, 3)]))
    assert replay(torch.ones(1, 3)).tolist() == [[7, 7]]
    weight[1] = 5
    assert replay(torch.full((1, 3), 2.0)).tolist() == [[13, 65]]
