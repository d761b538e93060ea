"""What goes to W&B, and when."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning import LightningModule, Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from vdqn_lightning.core.errors import RunError, Stopped, describe
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system import global_rng
from vdqn_lightning.system.messages import warn
from vdqn_lightning.training.callbacks.base import RunCallback
from vdqn_lightning.training.wandb.filming import film_episode

if TYPE_CHECKING:
    from vdqn_lightning.training.wandb.client import Client

_SIGNALS: dict[type, int] = {SIGTERMException: signal.SIGTERM, KeyboardInterrupt: signal.SIGINT}


class WandbLogging(RunCallback):
    """Logs the config and every line of metrics to W&B, as the config's `wandb` section says.

    If `wandb.run` is active, that run gets them and is left open. Under a Trainer of your own,
    the W&B run's id is kept in the checkpoints; `fit` gives a `folder`, to keep it in `run.json`.
    """

    def __init__(self, folder: RunFolder | None = None) -> None:
        self._folder = folder
        self._identity: dict[str, Any] = {}
        self._client: Client | None = None
        self._films = False
        self._video: bytes | None = None

    def on_train_start(self, *_: Any) -> None:
        section = self.module.config.wandb
        mode = os.environ.get("WANDB_MODE") if section.mode == "auto" else section.mode
        if mode != "disabled" and self.trainer.is_global_zero:
            self._films = section.log_video
            with self.module.stopwatch.paused(), global_rng.isolated():
                try:
                    self._start()
                except Exception as error:
                    warn(f"W&B cannot start, so this run goes without it ({describe(error)}).")

    def _start(self) -> None:
        from vdqn_lightning.training.wandb import client, destination

        folder, config, steps = self._folder, self.module.config, self.module.clock.steps
        record = folder.read_record() if folder else self._identity
        home = folder.path if folder else Path(self.trainer.default_root_dir)
        settings, self._identity = destination.choose(config, home, record)
        if settings.get("mode") == "disabled":
            return
        self._remember(**self._identity)  # first, so that no kill leaves a run that we do not know
        opened = client.Client(settings, config)
        opened.find_steps(record, steps if record.get("wandb_id") else 0, can_resend=bool(folder))
        self._client, run = opened, opened.run
        self._remember(
            wandb_steps=opened.steps if run.offline else None,
            wandb_folder=Path(run.settings.sync_dir).name,
        )
        for line in folder.metrics_until(steps) if folder else ():  # A kill may have lost these.
            opened.log(line)

    def _remember(self, **fields: object) -> None:
        if self._folder:
            self._folder.update_record(**fields)

    def on_evaluation_end(self, *_: Any) -> None:
        if self._client and self._films:
            try:
                self._video = film_episode(self.module)
            except Exception as error:
                self._films = False
                warn(f"W&B gets no videos of this run: {error}")

    def on_metrics(self, line: dict[str, float]) -> None:
        if self._client:
            video, self._video = self._video, None
            self._client.log(line, video)

    def on_fit_end(self, *_: Any) -> None:
        users_best = getattr(self.trainer.checkpoint_callback, "best_model_path", "")
        best = self._folder.best if self._folder else Path(users_best)
        wanted = self._client and self.module.config.wandb.log_model
        if wanted and not best.is_file():
            warn("wandb.log_model is set, but this run has no best checkpoint.")
        self._close(0, best if wanted and best.is_file() else None)

    def on_exception(self, trainer: Trainer, module: LightningModule, error: BaseException) -> None:
        number = error.signal if isinstance(error, Stopped) else _SIGNALS.get(type(error))
        self._close(128 + number if number else 1, None)

    def _close(self, exit_code: int, model: Path | None) -> None:
        client, self._client = self._client, None
        if client:
            client.close(exit_code, model)
            if not client.failed:
                with suppress(OSError, RunError):  # The run's own error is the one to report.
                    self._remember(wandb_steps=client.steps, wandb_folder=None)

    def state_dict(self) -> dict[str, Any]:
        return {} if self._folder else self._identity

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._identity = dict(state_dict)
