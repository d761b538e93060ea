"""The private parts of Lightning that vdqn uses, for want of public ones.

tests/training/test_lightning_private.py fails when one of them changes.
"""

from lightning import Trainer
from lightning.pytorch.trainer import call


def given_train_data(trainer: Trainer) -> object:
    """What `Trainer.fit` was given to train on. The public attribute is set only after a
    checkpoint has been loaded, which is too late to restore the dataset's clock.
    """
    return trainer.fit_loop._data_source.instance


def set_global_step(trainer: Trainer, updates: int) -> None:
    """Lightning counts only the steps of its own optimizer wrapper, in this process."""
    trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress.total.completed = updates


def call_hook(trainer: Trainer, name: str) -> None:
    """That of each callback and then the module's, in which they may call `log`."""
    call._call_callback_hooks(trainer, name)
    call._call_lightning_module_hook(trainer, name)


def leave_signals_alone(trainer: Trainer) -> None:
    """Lightning's SIGTERM handler would end the run with code 0 and no checkpoint. Without it,
    the ranks need not ask each other at every step whether it was called.
    """
    trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
    trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
