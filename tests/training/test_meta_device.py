"""CUDA's code path on the `meta` device, which has no values but shows a tensor left behind."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from box_envs import EVERY_PART as SAC
from cpu_graphs import CpuGraphs
from tiny import tiny_config
from torch.nn.parallel import DistributedDataParallel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from vdqn_lightning import VDQNModule
from vdqn_lightning.accel.graph_engine import GraphEngine
from vdqn_lightning.training import lightning_private

META = torch.device("meta")
COPIES = (torch.ops.aten.copy_.default, torch.ops.aten._to_copy.default)


class Meta(CpuGraphs):
    device = META

    def capture(self, work):
        return work

    def fetch(self, tensor):
        assert tensor.device == META
        return lambda: np.ones(tensor.shape, np.float32)


class OneDevice(TorchDispatchMode):
    """CUDA's rule: only a copy may mix devices, apart from scalars. None may hold up the host."""

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [t for t in tree_leaves((args, kwargs)) if torch.is_tensor(t) and t.ndim]
        moves = kernel in COPIES and kwargs.get("device", args[0].device) != args[0].device
        if moves or len({t.device for t in tensors}) > 1:
            assert kernel in COPIES, kernel
            assert kwargs.get("non_blocking") or args[2:] == (True,), "the copy blocks"
        return kernel(*args, **kwargs)


@pytest.fixture
def readable(monkeypatch):
    """What the host asks the device for comes back as ones. `.numpy()` alone fails, as on CUDA.

    Gives a list with an entry for each time that the host would have waited.
    """
    waits = []
    for name in ("cpu", "tolist", "numpy", "item", "__float__", "__bool__"):
        real = getattr(torch.Tensor, name)

        def read(tensor, name=name, real=real, **options):
            asks = tensor.is_meta and (name != "numpy" or options.get("force"))
            waits.extend([name] * bool(asks))
            return real(torch.ones(tensor.shape) if asks else tensor, **options)

        monkeypatch.setattr(torch.Tensor, name, read)
    return waits


@pytest.fixture(autouse=True)
def _without_a_trainer(monkeypatch):
    monkeypatch.setattr(lightning_private, "set_global_step", lambda *_: None)
    monkeypatch.setattr(VDQNModule, "trainer", SimpleNamespace(callbacks=[]))
    monkeypatch.setattr(VDQNModule, "optimizers", lambda module: module._optimizer)
    monkeypatch.setattr(VDQNModule, "manual_backward", staticmethod(torch.Tensor.backward))
    # The meta device has no kernel for Adam with a learning rate that is a tensor.
    adam = torch._fused_adam_
    monkeypatch.setattr(torch, "_fused_adam_", lambda *a, **kw: adam(*a, **kw | {"lr": 0.1}))


def on_meta(settings):
    short = {"train.total_steps": 48, "eval.every_steps": 0}
    module = VDQNModule(tiny_config(settings | short)).to(META)
    for network in (module.online, module.target):
        network.set_precision(module.config.trainer.precision)
    module._optimizer, module._steps_cover_turns = module.configure_optimizers(), False
    module._use(None)
    return module


def update_by_graphs(module):
    dataset, learner = module.dataset, module.learner
    on_host = dataset.actor.explorer.reads_batches
    module._use(GraphEngine(learner, dataset.replay, module._optimizer, Meta(), on_host))
    with OneDevice():
        for batch in filter(None, dataset):
            module.training_step(module.transfer_batch_to_device(batch, META, 0), 0)
        learner.sync_target()
    module.finish_updates()


SETTINGS = [
    {},
    {"env.id": "vdqn/Catch-v0", "trainer.precision": "bf16", "train.shift_pixels": 2},
    {"env.id": "Taxi", "env.action_mask": True, "loss.sigma_discount": 0.5},
    {"network": {"quantiles": 3, "heads": 2, "prior_scale": 1.0, "noisy": True}},
    {"explore.count_bonus": 0.1, "network.normalize_inputs": True},
    {"explore": {"bonus": "coin_flip", "reward_bonus": 1.0}, "env.normalize_rewards": True},
    SAC | {"explore": {"count_bonus": 1.0}},
]


@pytest.mark.parametrize("settings", SETTINGS)
def test_graphs_leave_no_tensor_on_the_host_and_never_hold_it_up(settings):
    update_by_graphs(module := on_meta(settings))
    assert len(module.dataset.held_priorities) == 2
    assert {state["exp_avg"].device for state in module._optimizer.state.values()} == {META}


def test_a_tensor_on_the_host_is_caught():
    module = on_meta({})
    module.target.q.value.output.bias = torch.nn.Parameter(torch.zeros(1))
    with pytest.raises(AssertionError, match="addmm"):
        update_by_graphs(module)


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_batch_that_ddp_has_moved_goes_through_the_whole_update(settings, readable):
    """On CUDA, Lightning gives DDP `device_ids`, and DDP then moves every tensor of its input."""
    module = on_meta(settings)
    ddp = SimpleNamespace(use_side_stream_for_tensor_copies=False, device_type="meta")
    for turn in module.dataset:
        turn = module.transfer_batch_to_device(turn, META, 0)
        (inputs,), _ = DistributedDataParallel.to_kwargs(ddp, (turn, 0), {}, 0)
        module.training_step(*inputs)
    assert module.metrics.compute()["loss/total"] == 1
    priorities = module.dataset.replay.sampler.state_dict(48)["priorities"]
    assert priorities[module.dataset.slots] == pytest.approx((1 + 1e-6) ** 0.6, abs=1e-12)


@pytest.mark.parametrize("settings", [*SETTINGS[:-2], SAC])
def test_the_eager_engine_waits_once_for_an_update_and_once_for_a_steps_actions(settings, readable):
    module = on_meta(settings)
    with OneDevice():
        for turn in module.dataset:
            module.training_step(module.transfer_batch_to_device(turn, META, 0), 0)
    assert len(readable) == 2 + 8 / len(module.dataset.actor.envs)  # the updates, and the steps
