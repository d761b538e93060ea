"""The callbacks that a user gives to `fit`, in the config or from Python."""

from collections.abc import Sequence

from lightning import Callback
from lightning.pytorch import callbacks as stock

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.system.plugins import import_function

_SCORES = ("return_mean", "return_std", "return_best", "episodes", "human_normalized")
_MONITORED = [f"eval/{name}" for name in _SCORES]
_NEED_OWN_TRAINER = (
    stock.DeviceStatsMonitor,
    stock.LearningRateMonitor,
    stock.ProgressBar,
    stock.ThroughputMonitor,
)


def users_callbacks(config: Config) -> list[Callback]:
    callbacks = [import_function("trainer.callbacks", entry) for entry in config.trainer.callbacks]
    return checked_callbacks("trainer.callbacks", callbacks)


def checked_callbacks(key: str, given: Callback | Sequence[Callback] | None) -> list[Callback]:
    """As for Lightning's Trainer, one callback may stand for a list."""
    callbacks = list(given) if isinstance(given, Sequence) else [given] if given else []
    for callback in callbacks:
        if not isinstance(callback, Callback):
            raise InputError(f"{key}: {callback!r} is not an instance of lightning.Callback.")
        if isinstance(callback, _NEED_OWN_TRAINER):
            raise InputError(
                f"{key}: {type(callback).__name__} needs a Trainer of your own, since vdqn fit "
                "has its own progress bar, and logs by agent steps and not by updates."
            )
    # A callback that the user wrote may log any name.
    if all(type(callback).__module__.startswith("lightning.") for callback in callbacks):
        for monitor in {getattr(c, "monitor", None) for c in callbacks} - {None, *_MONITORED}:
            raise InputError(f"{key}: cannot monitor {monitor}, only {', '.join(_MONITORED)}.")
    return callbacks
