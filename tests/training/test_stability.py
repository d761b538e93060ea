"""LayerNorm, the learning rate's decay, the Polyak average and other optimizers."""

import pytest
import torch
from cpu_graphs import use_cpu_graphs
from lightning import Callback
from tiny import assert_same_weights, tiny_config, weights
from training import assert_plays_as, train

from vdqn_lightning import InputError, VDQNModule, fit, resume
from vdqn_lightning.nets.layers import LayerNorm

RMSPROP = {"class_path": "torch.optim:RMSprop", "init_args": {"alpha": 0.9, "momentum": 0.5}}
STABLE = {"network.layer_norm": True, "optim.lr_end": 1e-4, "train.target_tau": 0.3}


@pytest.mark.parametrize(("shape", "groups"), [((5, 12), 1), ((5, 12), 3), ((2, 12, 3, 4), 1)])
def test_layer_norm_treats_each_head_and_each_pixel_apart(shape, groups):
    x, norm = torch.randn(shape), LayerNorm(12, groups)
    torch.nn.init.normal_(norm.weight), torch.nn.init.normal_(norm.bias)
    parts = x.movedim(1, -1).unflatten(-1, (groups, -1))
    variance, mean = torch.var_mean(parts, -1, correction=0, keepdim=True)
    expected = ((parts - mean) / (variance + 1e-5).sqrt()).flatten(-2) * norm.weight + norm.bias
    torch.testing.assert_close(norm(x), expected.movedim(-1, 1), atol=1e-4, rtol=1e-4)


def test_each_sync_takes_tau_of_the_online_weights():
    module = VDQNModule(tiny_config({"train.target_tau": 0.25}))
    start = [weight.clone() for weight in module.target.parameters()]
    for weight in module.online.parameters():
        weight.data += 1
    for _ in range(3):
        module.learner.sync_target()
    expected = [weight + 1 - 0.75**3 for weight in start]
    torch.testing.assert_close(list(module.target.parameters()), expected)


def test_updates_are_those_of_torchs_optimizer_under_linear_lr():
    class Twin(Callback):
        def on_train_start(self, trainer, module):
            self.weights = [weight.detach().clone() for weight in module.online.parameters()]
            self.optimizer = torch.optim.RMSprop(self.weights, 1e-3, alpha=0.9, momentum=0.5)
            self.scheduler = torch.optim.lr_scheduler.LinearLR(self.optimizer, 1, 0.1, 150)
            self.optimizer.step()  # There is no gradient yet, and the scheduler wants one step.

        def on_before_optimizer_step(self, trainer, module, optimizer):
            while self.scheduler.last_epoch < module.clock.steps:
                self.scheduler.step()
            for twin, weight in zip(self.weights, module.online.parameters(), strict=True):
                twin.grad = weight.grad.clone()
            torch.nn.utils.clip_grad_norm_(self.weights, 0.5)
            self.optimizer.step()

    optim = {"optimizer": RMSPROP, "lr_end": 1e-4, "lr_decay_steps": 150, "max_grad_norm": 0.5}
    module = train(tiny_config({"optim": optim}), twin := Twin())
    torch.testing.assert_close(list(module.online.parameters()), twin.weights)


def test_a_cuda_graph_follows_the_decay(monkeypatch):
    blind = {"replay.alpha": 0, "explore.epsilon_start": 1, "explore.epsilon_end": 1}
    plain = train(tiny_config(STABLE | blind))
    use_cpu_graphs(monkeypatch)
    graphed = train(tiny_config(STABLE | blind | {"trainer.cuda_graphs": True}))
    assert graphed.dataset.actor.state_dict()["ahead"]
    torch.testing.assert_close(graphed.state_dict(), plain.state_dict(), rtol=0, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "parts",
    [
        {},
        {"optim.optimizer": RMSPROP, "network": {"heads": 2, "prior_scale": 1.0}},
        {"env.id": "vdqn/Catch-v0", "network.torso": "small_conv"},
    ],
)
def test_an_extended_run_keeps_its_decay_and_learns_what_a_watched_one_does(
    tmp_path, monkeypatch, parts
):
    monkeypatch.setattr("vdqn_lightning.training.engines.MIN_TRACED_UPDATES", 0)
    lengths = {"optim.lr_decay_steps": 160, "replay.beta_steps": 120}
    first = {"train.total_steps": 120}
    short = fit(tiny_config(STABLE | parts | lengths | first, tmp_path / "short"))
    resume(short.dir, {"train.total_steps": 200}, trust=True)
    watched = {"trainer.callbacks": ["lightning:Callback"]}
    long = fit(tiny_config(STABLE | parts | lengths | watched, tmp_path / "long"))
    assert_same_weights(weights(short.dir), weights(long.dir))


def test_a_stored_optimizer_needs_trust_to_train_but_not_to_play(tmp_path):
    run = fit(tiny_config({"optim.optimizer": "torch.optim.SGD"}, tmp_path / "run"))
    assert_plays_as(run.dir, run.config, weights(run.dir, "best.ckpt"))
    with pytest.raises(InputError, match=r"optim.optimizer: torch.optim:SGD"):
        resume(run.dir, {"train.total_steps": 220})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optim.lr_decay_steps": 10}, "optim.lr_decay_steps has no effect"),
        ({"train.target_tau": 0}, "train.target_tau must be above 0"),
        ({"network.layer_norm": True, "network.hidden_units": 1}, "network.layer_norm would"),
        ({"optim.optimizer": "sgd"}, "optim.optimizer must be one of adam, module:name"),
        ({"optim.optimizer": "torch.optim:LBFGS"}, "optim.optimizer .*LBFGS failed.*closure"),
        ({"optim.optimizer": RMSPROP | {"init_args": {"beta": 1}}}, "optim.optimizer.*beta"),
        ({"optim.optimizer": RMSPROP | {"init_args": {"lr": 1}}}, "Set optim.lr"),
        ({"optim.optimizer": RMSPROP, "trainer.cuda_graphs": True}, "needs optim.optimizer"),
    ],
)
def test_a_bad_setting_is_refused_by_name_before_the_run_begins(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        fit(tiny_config(settings, tmp_path / "run"))
    assert not (tmp_path / "run").exists()
