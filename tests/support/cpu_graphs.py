"""CUDA graphs' rules, on the CPU: a replay repeats the recorded kernels on the recorded memory."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from vdqn_lightning.accel.cuda import Cuda
from vdqn_lightning.agents.learner import in_turn
from vdqn_lightning.training import engines

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        assert kernel is not torch.ops.aten._local_scalar_dense.default, "the host reads a value"
        for argument, given in zip(kernel._schema.arguments, args, strict=False):
            if argument.alias_info and argument.alias_info.is_write:
                self.overwritten += [(t, t.clone()) for t in tree_leaves(given)]
        result = kernel(*args, **(kwargs or {}))
        self.calls.append((kernel, args, kwargs or {}, result))
        return result


class CpuGraphs:
    device = torch.device("cpu")
    side_by_side = staticmethod(in_turn)

    def free_bytes(self):
        return 1 << 30

    def pinned(self, array):
        return torch.from_numpy(array.copy())

    def warm_up(self, work):
        return work()

    def capture(self, work):
        with Tape() as tape:
            result = work()
        for tensor, before in reversed(tape.overwritten):  # a capture computes nothing
            tensor.data.copy_(before)

        def behind_autograd(value):
            return torch.utils._pytree.tree_map_only(torch.Tensor, lambda t: t.data, value)

        calls = [(kernel, *behind_autograd(rest)) for kernel, *rest in tape.calls]

        def replay():
            for kernel, args, kwargs, outputs in calls:
                fresh = kernel(*args, **kwargs)
                for old, new in zip(tree_leaves(outputs), tree_leaves(fresh), strict=True):
                    if old is not None and old.data_ptr() != new.data_ptr():
                        old.copy_(new)
            return result

        return replay

    def fetch(self, tensor):
        return tensor.detach().clone().numpy


def graph_device(name):
    return CpuGraphs() if name == "cpu" else Cuda(torch.device("cuda", 0))


def use_cpu_graphs(monkeypatch):
    """From now on, a CPU is taken for a device that can replay graphs."""
    monkeypatch.setattr(engines, "graph_device", lambda _: CpuGraphs())
