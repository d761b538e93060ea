"""One rank, in this process. Where it would use NCCL and CUDA, gloo and the CPU stand in."""

import os
import signal
import threading
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from lightning import LightningModule
from lightning.pytorch.plugins.environments import LightningEnvironment
from processes import meeting_place
from tiny import tiny_config

from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.system.ranks import Ranks
from vdqn_lightning.training.distributed import ddp


@pytest.fixture(autouse=True)
def place():
    with mock.patch.dict(os.environ, meeting_place()):
        yield


def alone():
    return ddp.joined(tiny_config().trainer, 0, "cpu", "")


def test_a_stop_destroys_the_process_group():
    with pytest.raises(Stopped), alone():  # noqa: PT012
        assert dist.is_initialized()
        raise Stopped(signal.SIGTERM)
    assert not dist.is_initialized()


def test_beside_nccl_each_run_makes_one_gloo_group(monkeypatch):
    monkeypatch.setattr(dist, "get_backend", lambda: "nccl")
    for _ in range(2):
        with alone():
            group = Ranks.current().group
            assert Ranks.current().group is group is not None
            assert dist.get_pg_count() == 2
            dist.barrier(group)  # It is this run's own, and not the one that was destroyed.


def test_a_rank_joins_and_trains_on_its_own_gpu(monkeypatch):
    current, seen = threading.local(), []
    monkeypatch.setattr(torch.cuda, "set_device", lambda gpu: setattr(current, "gpu", gpu))
    monkeypatch.setattr(dist, "destroy_process_group", lambda: None)
    monkeypatch.setattr(dist, "rendezvous", lambda *_, **__: iter([[dist.HashStore()]]))
    monkeypatch.setattr(
        dist, "init_process_group", lambda _, **kw: seen.extend([current.gpu, kw["device_id"]])
    )
    two_by_two = tiny_config({"trainer.devices": 2, "trainer.num_nodes": 2}).trainer
    with ddp.joined(two_by_two, 3, "cuda", ""):
        assert [*seen, current.gpu] == [torch.device("cuda", 1)] * 3


def test_on_a_gpu_ddp_is_built_as_on_the_cpu():
    module = LightningModule()
    module.layer = torch.nn.Linear(1, 1)
    on_gpu = {"parallel_devices": [torch.device("cuda", 0)]}
    strategy = ddp.RepeatableDDP(cluster_environment=LightningEnvironment(), **on_gpu)
    strategy.connect(module)
    with alone():
        strategy.configure_ddp()  # Lightning's own would ask for a CUDA stream here.
        assert strategy.model.device_ids is None
