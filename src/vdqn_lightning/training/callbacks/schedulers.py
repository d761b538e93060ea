"""The schedulers of the learning rate that a user's `configure_optimizers` returns."""

from typing import Any

from torch.optim.lr_scheduler import ReduceLROnPlateau

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.training.callbacks.base import RunCallback


class UsersSchedulers(RunCallback):
    """Lightning leaves the schedulers to a module that steps its optimizer by hand.

    To them, as elsewhere, a step is an update and an epoch ends with an evaluation.
    """

    def on_train_start(self, *_: Any) -> None:
        self._schedulers = self.trainer.lr_scheduler_configs
        if self._schedulers and self.module.config.optim.lr_end is not None:
            raise InputError("optim.lr_end would overrule your scheduler. Set it to null.")

    def on_train_batch_end(self, _t: Any, _m: Any, _outputs: Any, batch: Any, _index: int) -> None:
        if batch and self._schedulers:
            self._step("step", self.module.clock.updates)

    def on_scheduled_evaluation_end(self, metrics: dict[str, float]) -> None:
        self._step("epoch", self.trainer.current_epoch + 1)
        for entry in self._schedulers:
            if isinstance(entry.scheduler, ReduceLROnPlateau):
                entry.scheduler.step(metrics["eval/return_mean"])

    def _step(self, interval: str, count: int) -> None:
        for entry in self._schedulers:
            due = entry.interval == interval and count % entry.frequency == 0
            if due and not isinstance(entry.scheduler, ReduceLROnPlateau):
                entry.scheduler.step()
