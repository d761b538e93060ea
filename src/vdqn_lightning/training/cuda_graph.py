"""A whole update as one CUDA graph, which the host launches and does not wait for."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vdqn_lightning.agent.optimizer import ClippedAdam, require_finite
from vdqn_lightning.agent.precision import refresh_copies
from vdqn_lightning.core.batch import Batch

if TYPE_CHECKING:
    from vdqn_lightning.training.module import VDQNModule

LAG_UPDATES = 4  # how late the priorities, the metrics and the check for NaN come back
WARM_UP_UPDATES = 3  # cuDNN and cuBLAS set themselves up in calls that cannot be captured


class Cuda:
    """All that needs a real device."""

    def warm_up(self, work: Callable[[], Tensor]) -> Tensor:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            result = work()
        torch.cuda.synchronize()
        return result

    def capture(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """Record the kernels of `work` without running them. Returns what runs them."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = work()

        def replay() -> Tensor:
            graph.replay()
            return result

        return replay

    def fetch(self, tensor: Tensor) -> Callable[[], Tensor]:
        """Start a copy to pinned memory. Returns what waits for it."""
        copy, arrived = tensor.to("cpu", non_blocking=True), torch.cuda.Event()
        arrived.record()

        def wait() -> Tensor:
            arrived.synchronize()
            return copy

        return wait


class GraphedUpdates:
    def __init__(self, module: "VDQNModule", optimizer: ClippedAdam, device: Cuda) -> None:
        self._module = module
        self._optimizer = optimizer
        self._device = device
        self._batch: Batch | None = None  # the graph reads from these addresses
        self._replay: Callable[[], Tensor] | None = None
        self._warm_ups = 0
        self._metric_names: list[str] = []
        self._in_flight: deque[tuple[Tensor, Callable[[], Tensor]]] = deque()

    def update(self, batch: Batch) -> None:
        if self._batch is None:
            self._batch = Batch(*map(torch.empty_like, batch))
        for fixed, new in zip(self._batch, batch, strict=True):
            fixed.copy_(new)
        # A graph runs no Python, so it cannot notice a target sync or a loaded checkpoint.
        refresh_copies(self._module.parameters())
        if self._warm_ups < WARM_UP_UPDATES:
            self._warm_ups += 1
            report = self._device.warm_up(self._work)
        else:
            self._replay = self._replay or self._device.capture(self._work)
            report = self._replay()
        self._in_flight.append((batch.slot, self._device.fetch(report)))
        self.drain(keep=LAG_UPDATES)

    def drain(self, keep: int = 0) -> None:
        """Take back the results of all updates but the newest `keep`."""
        while len(self._in_flight) > keep:
            slots, wait = self._in_flight.popleft()
            norm, scalars, priorities = wait().split([1, len(self._metric_names), len(slots)])
            require_finite(float(norm))
            self._module.dataset.update_priorities(slots, priorities)
            self._module.metrics.add_update(dict(zip(self._metric_names, scalars, strict=True)))

    def _work(self) -> Tensor:
        """Returns the gradient's norm, the metrics and the priorities, joined for one copy."""
        module = self._module
        assert self._batch is not None
        self._optimizer.zero_grad()
        loss = module.loss(module.online, module.target, self._batch)
        loss.total.backward()
        norm = self._optimizer.step_unchecked()
        refresh_copies(module.online.parameters())
        self._metric_names = list(loss.metrics)
        return torch.cat([torch.stack([norm, *loss.metrics.values()]), loss.priority]).detach()
