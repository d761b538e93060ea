"""What comes back from the updates: a check for NaN, the priorities and the metrics."""

from collections import deque

from vdqn_lightning.accel.eager_engine import EagerEngine
from vdqn_lightning.core.errors import require_finite_gradient
from vdqn_lightning.core.spec import Array
from vdqn_lightning.rollout.dataset import ExperienceDataset
from vdqn_lightning.rollout.engine import Pending
from vdqn_lightning.training.metrics import TrainingMetrics


class UpdateReports:
    """Reads each report `engine.lag_updates` late, so that the host need not wait for it."""

    def __init__(
        self, engine: EagerEngine, dataset: ExperienceDataset, metrics: TrainingMetrics
    ) -> None:
        self._engine, self._dataset, self._metrics = engine, dataset, metrics
        self._unread: deque[tuple[Array, Pending]] = deque()

    def add(self, report: Pending) -> None:
        """Of the update on the batch that the dataset gave last."""
        self._unread.append((self._dataset.slots, report))
        self.read(keep=self._engine.lag_updates)
        self._dataset.release_priorities(keep=self._engine.lag_updates - len(self._unread))

    def read(self, keep: int = 0) -> None:
        """Read all reports but the newest `keep`.

        Their priorities still wait for their turn, so reading early does not change a run.
        """
        while len(self._unread) > keep:
            slots, wait = self._unread.popleft()
            report = wait()
            norm, *metrics = report[: -len(slots)].tolist()
            require_finite_gradient(norm)
            self._dataset.held_priorities.append((slots, report[-len(slots) :]))
            self._metrics.add_update(zip(self._engine.metric_names, metrics, strict=True))
