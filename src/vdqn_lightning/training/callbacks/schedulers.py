"""Stepping the learning-rate schedulers, which Lightning leaves to a module that steps by hand."""

from typing import Any

from torch.optim.lr_scheduler import ReduceLROnPlateau

from vdqn_lightning.training.callbacks.base import RunCallback


class SchedulerSteps(RunCallback):
    """As elsewhere, a step is an update and an epoch ends with an evaluation."""

    def on_train_batch_end(self, _t: Any, _m: Any, _outputs: Any, batch: Any, _index: int) -> None:
        if batch:
            self._step("step", self.module.clock.updates)

    def on_evaluation_end(self, scores: Any, metrics: dict[str, float], is_best: bool) -> None:
        self._step("epoch", self.trainer.current_epoch + 1)
        for entry in self.trainer.lr_scheduler_configs:
            if isinstance(entry.scheduler, ReduceLROnPlateau):
                entry.scheduler.step(metrics["eval/return_mean"])

    def _step(self, interval: str, count: int) -> None:
        for entry in self.trainer.lr_scheduler_configs:
            due = entry.interval == interval and count % entry.frequency == 0
            if due and not isinstance(entry.scheduler, ReduceLROnPlateau):
                entry.scheduler.step()
