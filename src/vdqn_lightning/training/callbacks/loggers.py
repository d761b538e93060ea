"""The Lightning loggers that `trainer.loggers` names."""

import hashlib
import inspect
import json
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import CSVLogger, Logger, TensorBoardLogger, WandbLogger

from vdqn_lightning.config.key import ClassSpec
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError, describe
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system import global_rng
from vdqn_lightning.system.plugins import import_callable
from vdqn_lightning.training.callbacks.base import RunCallback

_KEY = "trainer.loggers"
_WRITE_FILES = (CSVLogger, TensorBoardLogger)


def check_loggers(config: Config) -> None:
    """Build each logger once, where it leaves no trace."""
    for entry in config.trainer.loggers:
        with tempfile.TemporaryDirectory() as scratch:
            kind, arguments = _prepare(entry, Path(scratch), "trial")
            writes_files = issubclass(kind, _WRITE_FILES)
            try:
                logger = kind(**arguments | ({"save_dir": scratch} if writes_files else {}))
                if writes_files:  # They find some bad arguments only as they open their files.
                    logger.save()
                    logger.finalize("success")
            except Exception as error:
                name = entry["class_path"]
                raise InputError(f"{_KEY}: cannot build {name} ({describe(error)}).") from error


class UsersLoggers(RunCallback):
    """Gives rank 0's Trainer its loggers, once it is known from which step the run goes on."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def on_train_start(self, *_: Any) -> None:
        if self.trainer.is_global_zero:
            self._folder.require_held()
            with self.module.stopwatch.paused(), global_rng.isolated():
                self.trainer.loggers = list(map(self._open, self.module.config.trainer.loggers))

    def _open(self, entry: ClassSpec) -> Logger:
        folder, steps = self._folder, self.module.clock.steps
        kind, arguments = _prepare(entry, folder.path, self.module.config.run.name)
        if issubclass(kind, TensorBoardLogger):  # This hides the lines after the checkpoint.
            arguments.setdefault("purge_step", steps + 1)
        # A tracker such as MLflow finds its run again by an id, which run.json keeps.
        needs_id = "run_id" in inspect.signature(kind).parameters and "run_id" not in arguments
        ids = folder.read_record().get("logger_ids", {})
        # A digest, since the arguments may hold a password.
        key = hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()
        logger = kind(**arguments | ({"run_id": ids.get(key)} if needs_id else {}))

        if isinstance(logger, TensorBoardLogger):
            is_empty = not ("://" in logger.log_dir or Path(logger.log_dir).exists())
        else:  # CSVLogger deletes its file as it starts.
            is_empty = isinstance(logger, CSVLogger) or (needs_id and key not in ids)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Experiment logs directory")
            for line in folder.metrics_until(steps) if is_empty else ():
                logger.log_metrics(line, int(line["agent_steps"]))
            logger.save()
        if needs_id:
            folder.update_record(logger_ids=ids | {key: logger.version})
        return logger


def _prepare(
    entry: ClassSpec, run_dir: Path, run_name: str | None
) -> tuple[type[Logger], dict[str, Any]]:
    """The logger's class, and its arguments with a directory that a resume finds again."""
    name, arguments = entry["class_path"], dict(entry["init_args"])
    kind = import_callable(_KEY, name)
    if not (isinstance(kind, type) and issubclass(kind, Logger)):
        raise InputError(f"{_KEY}: {name} is not a Lightning Logger class.")
    if issubclass(kind, WandbLogger):
        raise InputError(f"{_KEY}: for W&B, use the config's wandb section in place of {name}.")
    if issubclass(kind, _WRITE_FILES) or "save_dir" in inspect.signature(kind).parameters:
        directory = str(arguments.get("save_dir") or "logs")
        if "://" not in directory:
            directory = os.path.normpath(run_dir / Path(directory).expanduser())
        arguments["save_dir"] = directory
        if issubclass(kind, _WRITE_FILES) and arguments.get("version") is None:
            arguments["version"] = 0 if Path(directory).is_relative_to(run_dir) else run_name
    return kind, arguments
