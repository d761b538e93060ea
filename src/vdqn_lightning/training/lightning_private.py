"""The private parts of Lightning that vdqn uses, for want of public ones.

tests/training/test_lightning_private.py fails when one of them changes.
"""

from lightning import Trainer


def given_train_data(trainer: Trainer) -> object:
    """What `Trainer.fit` was given to train on. The public attribute is set only after a
    checkpoint has been loaded, which is too late to restore the dataset's clock.
    """
    return trainer.fit_loop._data_source.instance


def set_global_step(trainer: Trainer, updates: int) -> None:
    """Lightning counts only the steps of its own optimizer wrapper, in this process."""
    trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress.total.completed = updates


def leave_signals_alone(trainer: Trainer) -> None:
    """Lightning's SIGTERM handler would end the run with code 0 and no checkpoint."""
    trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
