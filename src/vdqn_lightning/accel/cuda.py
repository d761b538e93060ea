"""Work that the host hands to a CUDA device and does not wait for."""

import functools
import gc
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from vdqn_lightning.core.spec import Array

WARM_UP_CALLS = 3  # cuDNN and cuBLAS set themselves up in calls that cannot be captured


class Cuda:
    """All that needs a real device."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._stream = functools.cache(lambda number: torch.cuda.Stream(device))

    def free_bytes(self) -> int:
        return torch.cuda.mem_get_info(self.device)[0]

    def pinned(self, array: Array) -> Tensor:
        """A copy that the device can read by itself. torch keeps it until the device has."""
        source = torch.from_numpy(array)
        copy = torch.empty(source.shape, dtype=source.dtype, pin_memory=True)
        copy.numpy()[...] = array  # torch's own copy would wake its threads
        return copy

    def fetch(self, tensor: Tensor) -> Callable[[], Array]:
        """Start a copy to the host. Returns what waits for it."""
        copy, arrived = tensor.to("cpu", non_blocking=True), torch.cuda.Event()
        arrived.record()

        def wait() -> Array:
            arrived.synchronize()
            return copy.numpy()

        return wait

    def warm_up(self, work: Callable[[], Tensor]) -> Tensor:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream(0)):
            result = work()
        torch.cuda.synchronize()
        return result

    def capture(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """Record the kernels of `work` without running them. Returns what runs them."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._stream(0), capture_error_mode="thread_local"):
            result = work()

        def replay() -> Tensor:
            graph.replay()
            return result

        return replay

    def side_by_side(self, *works: Callable[[], Any]) -> list[Any]:
        """In a graph, each work becomes a branch: alone, none of them fills the device."""
        trunk = torch.cuda.current_stream()
        branches = [self._stream(number) for number in range(1, len(works))]
        for branch in branches:
            branch.wait_stream(trunk)
        results = []
        for stream, work in zip([*branches, trunk], works, strict=True):
            with torch.cuda.stream(stream):
                results.append(work())
            if not torch.cuda.is_current_stream_capturing():
                stream.synchronize()  # a first call makes the bf16 weights, which the next reads
        for branch in branches:
            trunk.wait_stream(branch)
        return results


class Graph:
    """Calls `work` a few times, and from then on replays its kernels on the same memory."""

    def __init__(self, cuda: Cuda, work: Callable[..., Tensor]) -> None:
        self._cuda, self._work = cuda, work
        self._arguments: list[Tensor] = []  # The graph reads from these addresses.
        self._warm_ups = 0
        self._replay: Callable[[], Tensor] | None = None

    def launch(self, *arrays: Array) -> Callable[[], Array]:
        """`work` gets the arrays as tensors on the device. Returns what waits for its result."""
        if not self._warm_ups:
            self._arguments = [
                torch.empty_like(torch.from_numpy(array), device=self._cuda.device)
                for array in arrays
            ]
        for argument, array in zip(self._arguments, arrays, strict=True):
            if array.size:
                argument.copy_(self._cuda.pinned(array), non_blocking=True)
        work = functools.partial(self._work, *self._arguments)
        if self._warm_ups < WARM_UP_CALLS:
            self._warm_ups += 1
            return self._cuda.fetch(self._cuda.warm_up(work))
        if self._replay is None:
            gc.collect()  # Freeing an earlier run's graph during the capture would spoil it.
            self._replay = self._cuda.capture(work)
        return self._cuda.fetch(self._replay())
