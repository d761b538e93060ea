"""The ways of learning from a batch: in Python, from a trace, or as one CUDA graph."""

from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor

from vdqn_lightning.accel.adam import ClippedAdam
from vdqn_lightning.accel.cuda import Cuda, Graph
from vdqn_lightning.accel.precision import refresh_copies
from vdqn_lightning.accel.tracing import Traced
from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.agents.optimizer import clip_gradients
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.errors import require_finite_gradient
from vdqn_lightning.core.spec import Array
from vdqn_lightning.rollout.dataset import ExperienceDataset
from vdqn_lightning.training.metrics import TrainingMetrics

LAG_UPDATES = 4  # with a graph, how late the priorities, the metrics and the check for NaN are


class Updater(Protocol):
    def update(self, batch: Batch) -> None:
        """Change the weights, give the replay its new priorities, and record the metrics."""

    def finish(self) -> None:
        """Wait for the results of the updates that are still under way."""


class EagerUpdater:
    """`optimizer` and `backward` are Lightning's, so that callbacks and DDP take part."""

    def __init__(
        self,
        learner: Learner,
        optimizer: Any,
        backward: Callable[[Tensor], None],
        dataset: ExperienceDataset,
        metrics: TrainingMetrics,
    ) -> None:
        self._learner, self._optimizer, self._backward = learner, optimizer, backward
        self._dataset, self._metrics = dataset, metrics
        dataset.release_priorities()  # those of a checkpoint that was made with graphs

    def update(self, batch: Batch) -> None:
        loss = self._learner.loss(batch)
        self._optimizer.zero_grad()
        self._backward(loss.total)
        self._optimizer.step()  # raises on a NaN, before it can reach the weights or the replay
        self._dataset.update_priorities(batch.slot, loss.priority)
        scalars = torch.stack(list(loss.metrics.values())).tolist()
        self._metrics.add_update(dict(zip(loss.metrics, scalars, strict=True)))

    def finish(self) -> None:
        pass


class TracedUpdater:
    """Learns what `EagerUpdater` learns, bit for bit, but calls none of Lightning's hooks."""

    def __init__(
        self,
        learner: Learner,
        optimizer: torch.optim.Optimizer,
        dataset: ExperienceDataset,
        metrics: TrainingMetrics,
    ) -> None:
        self._learner, self._optimizer = learner, optimizer
        self._dataset, self._metrics = dataset, metrics
        self._weights = [w for w in learner.online.parameters() if w.requires_grad]
        self._metric_names: list[str] = []
        self._passes = Traced(self._forward_and_backward)
        dataset.release_priorities()
        dataset.actor.trace_network()

    @torch.inference_mode()
    def update(self, batch: Batch) -> None:
        priority, scalars, *gradients = self._passes(*batch)
        for weight, gradient in zip(self._weights, gradients, strict=True):
            weight.grad = gradient
        if isinstance(self._optimizer, ClippedAdam):
            self._optimizer.step_without_hooks()
        else:
            clip_gradients(self._optimizer, self._learner.config.optim)
            self._optimizer.step()
        self._dataset.update_priorities(batch.slot, priority)
        self._metrics.add_update(dict(zip(self._metric_names, scalars.tolist(), strict=True)))

    def finish(self) -> None:
        pass

    def _forward_and_backward(self, *batch: Tensor) -> tuple[Tensor, ...]:
        loss = self._learner.loss(Batch(*batch))
        self._metric_names = list(loss.metrics)
        gradients = torch.autograd.grad(loss.total, self._weights)
        laid_out = [  # as the weights are in memory, which `backward` would see to
            gradient if gradient.stride() == w.stride() else torch.empty_like(w).copy_(gradient)
            for w, gradient in zip(self._weights, gradients, strict=True)
        ]
        return loss.priority, torch.stack(list(loss.metrics.values())), *laid_out


class GraphedUpdater:
    """Launches each update as one CUDA graph, and does not wait for it."""

    def __init__(
        self,
        learner: Learner,
        optimizer: ClippedAdam,
        cuda: Cuda,
        dataset: ExperienceDataset,
        metrics: TrainingMetrics,
    ) -> None:
        self._learner, self._optimizer, self._cuda = learner, optimizer, cuda
        self._dataset, self._metrics = dataset, metrics
        self._weights = [*learner.online.parameters(), *learner.target.parameters()]
        self._batch: Batch | None = None  # the graph reads from these addresses
        self._graph = Graph(cuda, self._work)
        self._metric_names: list[str] = []
        self._in_flight: deque[tuple[Tensor, Callable[[], Array]]] = deque()
        dataset.run_ahead_of(cuda)

    def update(self, batch: Batch) -> None:
        if self._batch is None:
            own_memory = self._dataset.device_batches is None
            self._batch = Batch(*map(torch.empty_like, batch)) if own_memory else batch
        for name, fixed, new in zip(Batch._fields, self._batch, batch, strict=True):
            if new is not fixed and name != "slot":
                fixed.copy_(new)
        # A graph runs no Python, so it cannot notice a target sync or a loaded checkpoint.
        refresh_copies(self._weights)
        self._in_flight.append((batch.slot, self._graph.launch()))
        self._collect(keep=LAG_UPDATES)
        self._dataset.release_priorities(keep=LAG_UPDATES - len(self._in_flight))

    def finish(self) -> None:
        self._collect(keep=0)

    def _collect(self, keep: int) -> None:
        """Take back the results of all updates but the newest `keep`.

        The priorities still wait for their turn, so that `finish` does not change what is learned.
        """
        while len(self._in_flight) > keep:
            slots, wait = self._in_flight.popleft()
            report = wait()
            norm, *scalars = report[: -len(slots)].tolist()
            require_finite_gradient(norm)
            self._dataset.held_priorities.append((slots.numpy(), report[-len(slots) :]))
            self._metrics.add_update(dict(zip(self._metric_names, scalars, strict=True)))

    def _work(self) -> Tensor:
        """Returns the gradient's norm, the metrics and the priorities, joined for one copy."""
        assert self._batch is not None
        self._optimizer.zero_grad()
        loss = self._learner.loss(self._batch, self._cuda.side_by_side)
        loss.total.backward()
        norm = self._optimizer.step_unchecked()
        refresh_copies(self._weights)
        self._metric_names = list(loss.metrics)
        return torch.cat([torch.stack([norm, *loss.metrics.values()]), loss.priority]).detach()
