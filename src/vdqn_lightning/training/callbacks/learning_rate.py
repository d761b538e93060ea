"""The learning rate over time: `optim.lr_end`, or a user's schedulers."""

from typing import Any

from torch.optim.lr_scheduler import ReduceLROnPlateau

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.schedules import Linear
from vdqn_lightning.training.callbacks.base import RunCallback
from vdqn_lightning.training.callbacks.evaluation import FrozenEvaluation


class LearningRate(RunCallback):
    """Lightning leaves the schedulers to a module that steps its optimizer by hand.

    To them, as elsewhere, a step is an update and an epoch ends with an evaluation.
    """

    _decay: Linear | None = None  # the factor on each group's first rate

    def on_train_start(self, *_: Any) -> None:
        config, optim = self.module.config, self.module.config.optim
        self._optimizer = self.trainer.optimizers[0]
        self._schedulers = self.trainer.lr_scheduler_configs
        if optim.lr_end is None:
            return
        if self._schedulers:
            raise InputError("optim.lr_end would overrule your scheduler. Set it to null.")
        steps = optim.lr_decay_steps or config.train.total_steps
        self._decay = Linear(1.0, optim.lr_end / optim.lr, steps)
        for group in self._optimizer.param_groups:
            group["lr"] = float(group["lr"])  # A CUDA graph's checkpoint holds a tensor.
            group.setdefault("initial_lr", group["lr"])

    def on_train_batch_start(self, _t: Any, _m: Any, batch: Any, _index: int) -> None:
        if not batch or self._decay is None:
            return
        for group in self._optimizer.param_groups:
            first = group.setdefault("initial_lr", group["lr"])
            rate = first * self._decay(self.module.clock.steps)
            if isinstance(group["lr"], float):
                group["lr"] = rate
            else:
                group["lr"].fill_(rate)

    def on_train_batch_end(self, _t: Any, _m: Any, _outputs: Any, batch: Any, _index: int) -> None:
        if batch and self._schedulers:
            self._step("step", self.module.clock.updates)

    def on_evaluation_end(self, scores: Any, metrics: dict[str, float], is_best: bool) -> None:
        if not all(c.was_scheduled for c in self.listeners() if isinstance(c, FrozenEvaluation)):
            return  # A closing evaluation must not change the rates of an extension.
        self._step("epoch", self.trainer.current_epoch + 1)
        for entry in self._schedulers:
            if isinstance(entry.scheduler, ReduceLROnPlateau):
                entry.scheduler.step(metrics["eval/return_mean"])

    def _step(self, interval: str, count: int) -> None:
        for entry in self._schedulers:
            due = entry.interval == interval and count % entry.frequency == 0
            if due and not isinstance(entry.scheduler, ReduceLROnPlateau):
                entry.scheduler.step()
