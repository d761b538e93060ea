"""CUDA's code path on the `meta` device, which has no values but shows a tensor left behind."""

import numpy as np
import pytest
import torch
from cpu_graphs import CpuGraphs
from tiny import tiny_config
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from vdqn_lightning import ExperienceDataset, VDQNModule
from vdqn_lightning.system.ranks import Ranks
from vdqn_lightning.training.metrics import TrainingMetrics
from vdqn_lightning.training.updaters import GraphedUpdater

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
    """CUDA's rule: only a copy may mix devices, apart from scalars."""

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        tensors = [t for t in tree_leaves((args, kwargs)) if torch.is_tensor(t) and t.ndim]
        assert kernel in COPIES or len({t.device for t in tensors}) <= 1, kernel
        return kernel(*args, **(kwargs or {}))


def run_on_meta(settings, prepare=lambda module: None):
    short = {"train.total_steps": 48, "eval.every_steps": 0}
    module = VDQNModule(tiny_config(short | settings)).to(META)
    prepare(module)
    for network in (module.online, module.target):
        network.set_precision(module.config.trainer.precision)
    dataset, metrics = ExperienceDataset(module.config, module.online), TrainingMetrics(Ranks())
    dataset.actor.network_outputs = lambda seen: dataset.actor.prefetcher.start(seen)()
    updater = GraphedUpdater(module.learner, module.learner.optimizer(), Meta(), dataset, metrics)
    with OneDevice():
        for batch in filter(None, dataset):
            updater.update(module.transfer_batch_to_device(batch, META, 0))
        module.learner.sync_target()
    updater.finish()
    return module, dataset


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"env.id": "vdqn/Catch-v0", "trainer.precision": "bf16"},
        {"env.id": "Taxi", "env.action_mask": True, "loss.sigma_discount": 0.5},
        {"network": {"quantiles": 3, "heads": 2, "prior_scale": 1.0, "noisy": True}},
        {"explore.count_bonus": 0.1, "network.normalize_inputs": True},
    ],
)
def test_acting_and_updates_leave_no_tensor_on_the_host(settings):
    module, dataset = run_on_meta(settings)
    assert len(dataset.held_priorities) == 2
    assert {w.grad.device for w in module.online.parameters() if w.requires_grad} == {META}


def test_a_tensor_on_the_host_is_caught():
    def leave_on_host(module):
        module.target.q.value.output.bias = torch.nn.Parameter(torch.zeros(1))

    with pytest.raises(AssertionError, match="addmm"):
        run_on_meta({}, leave_on_host)
