"""The host's share of 16 steps of Pong under the overlay `gpu`, with the device's work left out.

It needs no GPU. A stand-in takes the device's place and computes nothing, and the emulators are in
workers as on a machine with 16 cores. The figure is the main thread's own CPU time. It includes
the one emulator of that thread, and leaves out what CUDA's driver needs for each launch and copy.
"""

import statistics
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any
from unittest import mock

import numpy as np
import torch
from contestants import ticking_fit
from torch import Tensor

from vdqn_lightning.training.callbacks.fast_paths import FastPaths

PREFILL_STEPS, STEPS = 2000, 14_000


class IdleDevice:
    device = torch.device("cpu")

    def free_bytes(self) -> int:
        return 1 << 40

    def pinned(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.copy())

    def fetch(self, tensor: Tensor) -> Callable[[], np.ndarray]:
        return tensor.clone().numpy

    def warm_up(self, work: Callable[[], Tensor]) -> Tensor:
        return work()

    def capture(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        result = work()
        return lambda: result

    def side_by_side(self, *works: Callable[[], Any]) -> list[Any]:
        return [work() for work in works]


def _nothing(*_: Any, **__: Any) -> None:
    pass


def main() -> None:
    marks: list[tuple[int, float]] = []
    settings = {
        "env": {"count": 16},
        "train": {"prefill_steps": PREFILL_STEPS, "total_steps": STEPS},
        "trainer": {"accelerator": "cpu", "cuda_graphs": True, "precision": "bf16", "threads": 1},
        "eval.every_steps": 0,
        "network.hidden_units": 64,  # the host does the same work for any width
    }
    with (
        mock.patch.object(FastPaths, "graph_device", return_value=IdleDevice()),
        mock.patch("os.sched_getaffinity", return_value=set(range(16))),
        mock.patch("torch.index_select", _nothing),  # gathers a batch on the device
    ):
        ticking_fit(
            lambda steps, _: marks.append((steps, time.thread_time())), "vdqn_atari", settings
        )
    late = [mark for mark in marks if mark[0] > 2 * PREFILL_STEPS]
    times = [16_000 * (t1 - t0) / (s1 - s0) for (s0, t0), (s1, t1) in pairwise(late)]
    low, middle, high = statistics.quantiles(times)
    print(f"{middle:.2f} ms ({low:.2f}–{high:.2f}) for 16 steps and their 4 updates")


if __name__ == "__main__":
    main()
