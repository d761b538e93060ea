"""Each update as one CUDA graph, with the acting and the sampling kept ahead of it."""

from collections import deque
from collections.abc import Callable

import torch
from torch import Tensor

from vdqn_lightning.accel.cuda import Cuda, Graph
from vdqn_lightning.accel.device_batches import DeviceBatches
from vdqn_lightning.accel.prefetch import Prefetcher
from vdqn_lightning.agents.adam import ClippedAdam
from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.errors import require_finite_gradient
from vdqn_lightning.core.spec import Array
from vdqn_lightning.nets.precision import refresh_copies
from vdqn_lightning.rollout.dataset import ExperienceDataset

LAG_UPDATES = 4  # how late the priorities, the metrics and the check for NaN are
_DRAWN_TOGETHER = 4  # batches at most; the later ones miss the newest priorities


class GraphedUpdate:
    """Launches an update and does not wait for it, so that the device always has work waiting."""

    def __init__(
        self,
        learner: Learner,
        optimizer: ClippedAdam,
        dataset: ExperienceDataset,
        log: Callable[[dict[str, float]], None],
        cuda: Cuda,
    ) -> None:
        self._learner, self._optimizer, self._dataset, self._log = learner, optimizer, dataset, log
        self._cuda, self._graph = cuda, Graph(cuda, self._work)
        self._weights = [*learner.online.parameters(), *learner.target.parameters()]
        self._batch: Batch | None = None  # the graph reads from these addresses
        self._metric_names: list[str] = []
        self._in_flight: deque[tuple[Array, Callable[[], Array]]] = deque()
        dataset.actor.prefetch = Prefetcher(learner.online, cuda).start
        dataset.drawn_together = _DRAWN_TOGETHER
        if not dataset.actor.explorer.reads_batches:  # on the host
            dataset.build_batches = DeviceBatches.if_room(learner.config, dataset.replay, cuda)

    def __call__(self, batch: Batch) -> None:
        if self._batch is None:
            stays_in_place = self._dataset.build_batches is not None
            self._batch = batch if stays_in_place else Batch(*map(torch.empty_like, batch))
            if self._learner.config.optim.lr_end is not None:  # A graph would record a number.
                for group in self._optimizer.param_groups:
                    group["lr"] = torch.full((), group["lr"], device=self._cuda.device)
        for fixed, new in zip(self._batch, batch, strict=True):
            if new is not fixed:
                fixed.copy_(new)
        # A graph runs no Python, so it cannot notice a target sync or a loaded checkpoint.
        refresh_copies(self._weights)
        self._in_flight.append((self._dataset.slots, self._graph.launch()))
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
            self._dataset.held_priorities.append((slots, report[-len(slots) :]))
            self._log(dict(zip(self._metric_names, scalars, strict=True)))

    def _work(self) -> Tensor:
        """Returns the gradient's norm, the metrics and the priorities, joined for one copy."""
        assert self._batch is not None
        self._learner.online.zero_grad()
        loss = self._learner.loss(self._batch, self._cuda.side_by_side)
        loss.total.backward()
        norm = self._optimizer.step_unchecked()
        refresh_copies(self._weights)
        self._metric_names = list(loss.metrics)
        return torch.cat([torch.stack([norm, *loss.metrics.values()]), loss.priority]).detach()
