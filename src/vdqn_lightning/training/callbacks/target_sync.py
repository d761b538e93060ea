"""Keeping the target network behind the online one."""

from typing import Any

from vdqn_lightning.training.callbacks.base import PeriodicCallback


class TargetSync(PeriodicCallback):
    """Moves the target's weights to the online ones every `every_steps` agent steps.

    The default is the config's `train.target_sync_every_steps`.
    """

    def configured_steps(self) -> int:
        return self.module.config.train.target_sync_every_steps

    def on_train_batch_end(self, *_: Any) -> None:
        """One step of all environments may hold many periods. Each has its sync, and these fall
        among the step's updates, but for the last, which follows them all.
        """
        clock, period = self.module.clock, self.every_steps
        if not period or clock.steps // period == self.last_step // period:
            return
        reached = clock.steps
        if clock.updates_owed:
            reached = min(clock.learned_steps, reached // period * period - 1)
        for _multiple in range(self.last_step // period, reached // period):
            self.fire()
            self.last_step = reached

    def fire(self) -> None:
        self.module.learner.sync_target()
