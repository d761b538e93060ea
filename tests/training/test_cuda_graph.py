import pytest
import torch
from cpu_graphs import CpuGraphs
from lightning import Callback
from tiny import tiny_config
from training import plain_trainer, train

from vdqn_lightning import RunError, VDQNModule
from vdqn_lightning.training.cuda_graph import LAG_UPDATES, GraphedUpdates

# With uniform replay, late priorities change nothing, so the plain run is the answer.
UNIFORM = {"replay.alpha": 0, "train.total_steps": 120, "optim.max_grad_norm": 1.0}
ALL_PARTS = {
    "env.id": "vdqn/Catch-v0",
    "network": {"quantiles": 3, "heads": 2, "prior_scale": 1.0},
    "loss.sigma_discount": 0.5,
    "explore.count_bonus": 0.1,
}


class GraphedOnCpu(VDQNModule):
    def on_train_start(self):
        self._graphed = GraphedUpdates(self, self.trainer.optimizers[0], CpuGraphs())


def train_graphed(config, *callbacks):
    plain_trainer(*callbacks).fit(module := GraphedOnCpu(config))
    return module


@pytest.mark.parametrize("settings", [{}, {"trainer.precision": "bf16"}, ALL_PARTS])
def test_replayed_kernels_learn_what_plain_updates_learn(settings):
    # Without clipping, which the two paths round differently, they are equal bit for bit.
    exact = {"optim.max_grad_norm": None} if settings else {}
    config = tiny_config(UNIFORM | settings | exact)
    graphed, plain = train_graphed(config), train(config)
    tolerance = 0 if exact else 1e-6
    torch.testing.assert_close(graphed.state_dict(), plain.state_dict(), rtol=0, atol=tolerance)
    assert graphed.trainer.global_step == plain.trainer.global_step == 20


def test_priorities_come_back_late_in_order_and_before_a_checkpoint(tmp_path):
    class Watch(Callback):
        def on_train_start(self, trainer, module):
            self.sent, self.back, self.lags = [], [], []
            module.dataset.update_priorities = lambda slots, _: self.back.append(slots.tolist())

        def on_train_batch_end(self, trainer, module, outputs, batch, index):
            self.sent += [batch.slot.tolist()] if batch else []
            if batch and len(self.sent) == 10:
                trainer.save_checkpoint(tmp_path / "a.ckpt")
            self.lags += [len(self.sent) - len(self.back)] if batch else []

    quiet = {"train.total_steps": 84, "log.every_steps": 1000, "eval.every_steps": 0}
    train_graphed(tiny_config(quiet), watch := Watch())
    assert watch.lags == [1, 2, 3, *[LAG_UPDATES] * 6, 0, 1]
    assert watch.back == watch.sent


def test_a_nan_reaches_neither_the_replay_nor_a_checkpoint(tmp_path):
    class Poison(Callback):
        def on_train_batch_start(self, trainer, module, batch, index):
            self.module = module
            if module.clock.updates == 8:
                batch.reward[0] = float("nan")

        def on_train_batch_end(self, trainer, module, *_):
            if module.clock.updates == 8:
                trainer.save_checkpoint(tmp_path / "a.ckpt")

    with pytest.raises(RunError, match="diverged"):
        train_graphed(tiny_config(), poison := Poison())
    assert not (tmp_path / "a.ckpt").exists()
    priorities = poison.module.dataset.replay.sampler.state_dict(128)["priorities"]
    assert torch.from_numpy(priorities).isfinite().all()


def test_without_cuda_the_key_only_warns(capsys):
    assert train(tiny_config(UNIFORM | {"trainer.cuda_graphs": True})).clock.updates == 20
    assert "cuda_graphs has no effect" in capsys.readouterr().err


@pytest.mark.gpu
@pytest.mark.parametrize("settings", [{}, ALL_PARTS])
def test_real_graphs_learn_what_plain_cuda_learns(settings):
    graphed, plain = (
        train(tiny_config(UNIFORM | settings | {"trainer.cuda_graphs": on}), accelerator="cuda")
        for on in (True, False)
    )
    torch.testing.assert_close(graphed.state_dict(), plain.state_dict(), rtol=0, atol=2e-3)
