"""A logger that keeps its runs elsewhere and finds them by an id, as MLflow's does."""

from typing import ClassVar

from lightning.pytorch.loggers import Logger


class Tracker(Logger):
    name = "tracker"
    runs: ClassVar = {}  # the steps that each run has got

    def __init__(self, server="", run_id=None):
        super().__init__()
        self._id = run_id or str(len(self.runs))

    @property
    def version(self):
        return self._id

    def log_metrics(self, metrics, step=None):
        self.runs.setdefault(self._id, []).append(step)

    def log_hyperparams(self, params):
        pass
