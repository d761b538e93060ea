"""Noticing that users' code may have changed the weights."""

from typing import Any

import torch
from lightning.pytorch import callbacks as stock

from vdqn_lightning.training.callbacks.base import RunCallback

_ONLY_READ = (stock.Checkpoint, stock.EarlyStopping, stock.ModelSummary, stock.ProgressBar)


class WeightWrites(RunCallback):
    """A write through `.data` leaves no mark on a weight, so its bf16 copy would go stale.

    Where users' code runs, this marks all weights as changed after each of its turns. It comes
    after the users' callbacks in the Trainer's list.
    """

    def on_fit_start(self, trainer: Any, module: Any) -> None:
        parts = [module, *(c for c in trainer.callbacks if not isinstance(c, _ONLY_READ))]
        theirs = any(not type(part).__module__.startswith("vdqn_lightning.") for part in parts)
        has_copies = module.online.compute_dtype != torch.float32
        self._weights = list(module.parameters()) if theirs and has_copies else []

    def on_train_epoch_start(self, *_: Any) -> None:
        self._mark_changed()

    def on_train_batch_start(self, *_: Any) -> None:
        self._mark_changed()

    def on_train_batch_end(self, *_: Any) -> None:
        self._mark_changed()

    def on_evaluation_start(self) -> None:
        self._mark_changed()

    def _mark_changed(self) -> None:
        torch.autograd.graph.increment_version(self._weights)
