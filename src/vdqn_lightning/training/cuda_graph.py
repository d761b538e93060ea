"""A whole update as one CUDA graph, which the host launches and does not wait for."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vdqn_lightning.accel.cuda import Cuda, Graph
from vdqn_lightning.accel.precision import refresh_copies
from vdqn_lightning.agents.optimizer import ClippedAdam, require_finite
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import Array

if TYPE_CHECKING:
    from vdqn_lightning.training.module import VDQNModule

LAG_UPDATES = 4  # how late the priorities, the metrics and the check for NaN come back


class GraphedUpdates:
    def __init__(self, module: "VDQNModule", optimizer: ClippedAdam, cuda: Cuda) -> None:
        self._module, self._optimizer, self._cuda = module, optimizer, cuda
        self._weights = list(module.parameters())
        self._batch: Batch | None = None  # the graph reads from these addresses
        self._graph = Graph(cuda, self._work)
        self._metric_names: list[str] = []
        self._in_flight: deque[tuple[Tensor, Callable[[], Array]]] = deque()

    def update(self, batch: Batch) -> None:
        if self._batch is None:
            own_memory = self._module.dataset.device_batches is None
            self._batch = Batch(*map(torch.empty_like, batch)) if own_memory else batch
        for name, fixed, new in zip(Batch._fields, self._batch, batch, strict=True):
            if new is not fixed and name != "slot":
                fixed.copy_(new)
        # A graph runs no Python, so it cannot notice a target sync or a loaded checkpoint.
        refresh_copies(self._weights)
        self._in_flight.append((batch.slot, self._graph.launch()))
        self.drain(keep=LAG_UPDATES)
        self._module.dataset.release_priorities(keep=LAG_UPDATES - len(self._in_flight))

    def drain(self, keep: int = 0) -> None:
        """Take back the results of all updates but the newest `keep`.

        The priorities still wait for their turn, so that a drain does not change what is learned.
        """
        while len(self._in_flight) > keep:
            slots, wait = self._in_flight.popleft()
            report = wait()
            norm, *scalars = report[: -len(slots)].tolist()
            require_finite(norm)
            self._module.dataset.held_priorities.append((slots.numpy(), report[-len(slots) :]))
            self._module.metrics.add_update(dict(zip(self._metric_names, scalars, strict=True)))

    def _work(self) -> Tensor:
        """Returns the gradient's norm, the metrics and the priorities, joined for one copy."""
        module = self._module
        assert self._batch is not None
        self._optimizer.zero_grad()
        loss = module.loss(module.online, module.target, self._batch, self._cuda.side_by_side)
        loss.total.backward()
        norm = self._optimizer.step_unchecked()
        refresh_copies(self._weights)
        self._metric_names = list(loss.metrics)
        return torch.cat([torch.stack([norm, *loss.metrics.values()]), loss.priority]).detach()
