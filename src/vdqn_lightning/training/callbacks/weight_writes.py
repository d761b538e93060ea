"""Noticing that users' code may have changed the weights."""

from typing import Any

import torch
from lightning.pytorch import callbacks as stock

from vdqn_lightning.training.callbacks.base import RunCallback

_ONLY_READ = (stock.Checkpoint, stock.EarlyStopping, stock.ModelSummary, stock.ProgressBar)


def users_code_may_write(parts: list[object]) -> bool:
    """Of a module and its callbacks."""
    writers = (part for part in parts if not isinstance(part, _ONLY_READ))
    return any(not type(part).__module__.startswith("vdqn_lightning.") for part in writers)


class WeightWrites(RunCallback):
    """A write through `.data` leaves no mark on a weight, so its bf16 copy would go stale.

    This marks all weights as changed after each turn of the users' callbacks, which come before it
    in the Trainer's list.
    """

    def on_train_start(self, trainer: Any, module: Any) -> None:
        has_copies = module.online.compute_dtype != torch.float32
        self._weights = list(module.parameters()) if has_copies else []

    def _mark_changed(self, *_: Any, **__: Any) -> None:
        torch.autograd.graph.increment_version(self._weights)

    on_train_epoch_start = on_train_batch_start = _mark_changed
    on_train_batch_end = on_evaluation_start = _mark_changed
