"""What goes to W&B, and when."""

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning import LightningModule, Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from vdqn_lightning.core.errors import Stopped, describe
from vdqn_lightning.rollout.evaluation import Scores
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system import global_rng
from vdqn_lightning.system.messages import warn
from vdqn_lightning.training.callbacks.base import RunCallback
from vdqn_lightning.training.wandb.filming import film_episode

if TYPE_CHECKING:
    from vdqn_lightning.training.wandb.sender import Sender

_IDENTITY = ("wandb_id", "wandb_project", "wandb_entity")


class WandbLogging(RunCallback):
    """Logs the config and every line of metrics to W&B, as the config's `wandb` section says.

    If `wandb.run` is active, that run gets them and is left open. Under a Trainer of your own,
    the W&B run's id is kept in the checkpoints; `fit` gives a `folder`, to keep it in `run.json`.
    """

    def __init__(self, folder: RunFolder | None = None) -> None:
        self._folder = folder
        self._identity: dict[str, Any] = {}
        self._sender: Sender | None = None
        self._films = False
        self._video: bytes | None = None

    def on_train_start(self, *_: Any) -> None:
        section = self.module.config.wandb
        mode = os.environ.get("WANDB_MODE") if section.mode == "auto" else section.mode
        if mode == "disabled" or not self.trainer.is_global_zero:
            return
        self._films = section.log_video
        if self._folder:
            record = self._folder.read_record()
            self._identity = {key: record[key] for key in _IDENTITY if key in record}
        with self.module.stopwatch.paused(), global_rng.isolated():
            self._start()

    def _start(self) -> None:
        try:
            from vdqn_lightning.training.wandb import sender, settings

            home = self._folder.path if self._folder else Path(self.trainer.default_root_dir)
            chosen = settings.choose(self.module.config, home, self._identity)
        except Exception as error:
            warn(f"W&B cannot start, so this run goes without it ({describe(error)}).")
            return
        if chosen.mode == "disabled":
            return
        resumed_at = self.module.clock.steps if self._identity else 0
        self._identity = settings.identity(chosen)
        if self._folder:  # first, so that no kill can leave a W&B run that we do not know of
            self._folder.update_record(**self._identity)
        config = {**self.module.config.to_flat(), "run.label": self.module.config.label}
        # A kill or an outage may have kept some of the lines before the checkpoint from W&B.
        earlier = self._folder.metrics_until(self.module.clock.steps) if self._folder else []
        self._sender = sender.Sender(chosen, config, resumed_at, earlier)
        self._sender.start()

    def on_evaluation_end(self, scores: Scores, metrics: dict[str, float], is_best: bool) -> None:
        if self._sender and self._films:
            try:
                self._video = film_episode(self.module)
            except Exception as error:
                self._films = False
                warn(f"W&B gets no videos of this run: {error}")

    def on_metrics(self, line: dict[str, float]) -> None:
        if self._sender:
            video, self._video = self._video, None
            self._sender.log(dict(line), video)

    def on_fit_end(self, *_: Any) -> None:
        sender, self._sender = self._sender, None
        if sender:
            if self.module.config.wandb.log_model:
                self._log_best(sender)
            sender.close(exit_code=0)

    def _log_best(self, sender: "Sender") -> None:
        users_best = getattr(self.trainer.checkpoint_callback, "best_model_path", "")
        path = self._folder.best if self._folder else Path(users_best)
        if path.is_file():
            sender.log_model(path)
        else:
            warn("wandb.log_model is set, but this run has no best checkpoint.")

    def on_exception(
        self, trainer: Trainer, pl_module: LightningModule, exception: BaseException
    ) -> None:
        sender, self._sender = self._sender, None
        if sender:
            number = _stop_signal(exception)
            sender.close(128 + number if number else 1, number)

    def state_dict(self) -> dict[str, Any]:
        return {} if self._folder else self._identity

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._identity = dict(state_dict)


def _stop_signal(exception: BaseException) -> signal.Signals | None:
    match exception:
        case Stopped():
            return exception.signal
        case SIGTERMException():
            return signal.SIGTERM
        case KeyboardInterrupt():
            return signal.SIGINT
    return None
