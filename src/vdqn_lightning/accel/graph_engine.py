"""Each update as one CUDA graph, with the acting and the sampling kept ahead of it."""

import functools
from collections.abc import Iterator

import torch
from torch import Tensor

from vdqn_lightning.accel.cuda import Cuda, Graph
from vdqn_lightning.accel.device_batches import DeviceBatches
from vdqn_lightning.accel.eager_engine import EagerEngine, unpacked
from vdqn_lightning.agents.adam import ClippedAdam
from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.agents.update import descend_by_adam
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import Array
from vdqn_lightning.nets.precision import refresh_copies
from vdqn_lightning.replay.buffer import Replay
from vdqn_lightning.rollout.engine import Pending
from vdqn_lightning.system.transfer import batch_on


class GraphEngine(EagerEngine):
    """It launches work and does not wait for it, so the device is busy with a step's updates
    while the host runs the emulators.
    """

    name = "graph"
    acts_ahead = True
    batches_per_draw = 4
    lag_updates = 4

    def __init__(
        self,
        learner: Learner,
        replay: Replay,
        optimizer: ClippedAdam,
        cuda: Cuda,
        needs_host_batches: bool,
    ) -> None:
        super().__init__(learner, replay, functools.partial(descend_by_adam, optimizer))
        self._cuda = cuda
        self._weights = [*learner.online.parameters(), *learner.target.parameters()]
        self._acting_graph = Graph(cuda, torch.no_grad()(learner.online.acting_outputs))
        self._update_graph = Graph(cuda, self._update_and_cast)
        self._batch: Batch | None = None  # The graph reads from these addresses.
        self._device_batches = (
            None if needs_host_batches else DeviceBatches.if_room(learner.config, replay, cuda)
        )

    def start_acting(self, observations: Array, noise: Array) -> Pending:
        # A graph runs no Python, so it cannot notice a target sync or a loaded checkpoint.
        refresh_copies(self._weights)
        return self._acting_graph.launch(observations, noise)

    def batches(self, slots: Array, weights: Array) -> Iterator[Batch]:
        return (self._device_batches or super().batches)(slots, weights)

    def update(self, batch: Batch, inputs: Array) -> Pending:
        batch = batch_on(batch, self._device)
        if self._batch is None:
            stays_in_place = self._device_batches is not None
            self._batch = batch if stays_in_place else Batch._make(map(torch.empty_like, batch))
        for fixed, new in zip(self._batch, batch, strict=True):
            if new is not fixed:
                fixed.copy_(new)
        refresh_copies(self._weights)
        return self._update_graph.launch(inputs)

    def _update_and_cast(self, inputs: Tensor) -> Tensor:
        assert self._batch is not None
        report = self._update(self._batch, unpacked(inputs), self._cuda.side_by_side)
        refresh_copies(self._weights)
        return report
