"""What users change through Lightning's own hooks is obeyed."""

import warnings

import pytest
import torch
from lightning import Callback
from tiny import read_lines, tiny_config
from training import plain_trainer, train

from vdqn_lightning import InputError, RunError, VDQNModule, fit
from vdqn_lightning.system import memory


def trained_with(optimizers, settings=None, *callbacks):
    class Own(VDQNModule):
        def configure_optimizers(self):
            return optimizers(self, super().configure_optimizers())

    module = Own(tiny_config(settings))
    plain_trainer(*callbacks).fit(module)
    return module


@pytest.mark.parametrize(
    ("interval", "frequency", "steps"), [("step", 1, 40), ("step", 7, 5), ("epoch", 1, 2)]
)
def test_a_scheduler_steps_with_updates_or_evaluations(interval, frequency, steps):
    def scheduled(module, optimizer):
        scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        return [optimizer], [{"scheduler": scheduler, "interval": interval, "frequency": frequency}]

    (optimizer,) = trained_with(scheduled).trainer.optimizers
    assert optimizer.param_groups[0]["lr"] == pytest.approx(1e-3 * 0.9**steps)


def test_weight_decay_and_a_second_group_give_what_torchs_own_adam_gives():
    def groups(module):
        weights = list(module.online.parameters())
        return {"params": weights[:4], "weight_decay": 0.5}, {"params": weights[4:], "lr": 0.01}

    def ours(module, optimizer):
        first, second = groups(module)
        optimizer.param_groups[0] |= first
        optimizer.add_param_group(second)
        return optimizer

    def torchs(module, _):
        return torch.optim.Adam(groups(module), lr=1e-3, eps=module.config.optim.eps)

    settings = {"optim.max_grad_norm": 0.5, "train.total_steps": 80}
    changed, twin = (trained_with(make, settings).state_dict() for make in (ours, torchs))
    torch.testing.assert_close(changed, twin, rtol=0, atol=1e-5)
    usual = train(tiny_config(settings)).state_dict()
    assert not any(
        changed[name].allclose(usual[name], atol=1e-4) for name in usual if "hidden.w" in name
    )


def test_a_nan_never_reaches_the_weights_through_a_users_optimizer():
    class Poison(Callback):
        def on_after_backward(self, trainer, module):
            self.weight = next(module.online.parameters())
            self.weight.grad[0] = torch.nan

    with pytest.raises(RunError, match="diverged"):
        trained_with(
            lambda m, _: torch.optim.SGD(m.online.parameters(), 0.1), {}, poison := Poison()
        )
    assert poison.weight.isfinite().all()


def test_weights_written_through_data_are_the_ones_used_in_bf16():
    class Overwrite(Callback):
        def __init__(self):
            self.outputs = []

        def on_train_batch_start(self, trainer, module, batch, _):
            self.outputs.append(module.target.torso(torch.ones(1, 4).bfloat16()).max().item())

        def on_train_batch_end(self, trainer, module, *_):
            layer = module.target.torso.layers[0]
            layer.weight.data.zero_()
            layer.bias.data.fill_(len(self.outputs))

    settings = {"trainer.precision": "bf16", "train.target_sync_every_steps": 1000}
    train(tiny_config(settings), overwrite := Overwrite())
    assert overwrite.outputs[1:] == list(range(1, len(overwrite.outputs)))


def test_what_a_callback_logs_reaches_the_metrics_as_a_mean(tmp_path):
    config = tiny_config({"trainer.callbacks": "logging_callback:Logs"}, tmp_path / "run")
    lines = read_lines(fit(config).dir / "metrics.jsonl")
    means = [line["mine/update"] for line in lines if "mine/update" in line]
    assert means == list(range(3, 40, 5))
    assert [line["mine/epoch"] for line in lines if "mine/epoch" in line] == [0, 1, 2]
    assert not any("mine/hidden" in line for line in lines)


@pytest.mark.parametrize("precision", ["bf16-true", "16-true", "64-true"])
def test_a_trainers_own_precision_is_refused_by_name(precision):
    with pytest.raises(InputError, match=r"trainer\.precision"):
        train(tiny_config(), precision=precision)


def test_a_users_trainer_leaves_the_process_as_it_was(monkeypatch):
    monkeypatch.setattr(memory, "keep_freed_memory", lambda: pytest.fail("mallopt was called"))
    module = VDQNModule(tiny_config({"env.id": "vdqn/Catch-v0", "train.total_steps": 44}))
    before = list(warnings.filters)
    plain_trainer().fit(module)
    assert [entry for entry in warnings.filters if entry not in before] == []
