"""Keeping the target network behind the online one."""

from vdqn_lightning.training.callbacks.base import PeriodicCallback


class TargetSync(PeriodicCallback):
    """Moves the target's weights to the online ones every `every_steps` agent steps.

    The default is the config's `train.target_sync_every_steps`.
    """

    def configured_steps(self) -> int:
        return self.module.config.train.target_sync_every_steps

    def fire(self) -> None:
        self.module.learner.sync_target()
