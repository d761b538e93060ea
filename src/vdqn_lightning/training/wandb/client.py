"""One W&B run. The client's own process uploads, retries and resumes."""

import io
import os
import re
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import torch
import wandb

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import describe
from vdqn_lightning.core.secrets import public_name, redacted
from vdqn_lightning.system.messages import warn

GRACE_SECONDS = 5.0


class Client:
    """Starts a run with `settings`, unless the user has one open."""

    steps = 0  # W&B has the lines up to this step, or will have them after `wandb sync`.

    def __init__(self, settings: dict[str, Any], config: Config) -> None:
        self.is_ours, self.failed, self._stop_asked = wandb.run is None, False, False
        shown = _public(config.to_flat() | {"run.label": config.label})
        self.run = wandb.run or _start(settings | {"stop_fn": self._stop}, shown)
        self.run.config.setdefaults(shown)  # The values in a user's own run stay.
        self.run.define_metric("agent_steps")
        self.run.define_metric("*", step_metric="agent_steps")

    def find_steps(self, record: dict[str, Any], resumed_at: int, can_resend: bool) -> None:
        run, steps = self.run, record.get("wandb_steps")
        # We send again what a kill has cut at an unknown step and, online, all that is unsent.
        for file in Path(run.settings.wandb_dir).glob(f"offline-run-*/run-{run.id}.wandb"):
            if can_resend and (not run.offline or file.parent.name == record.get("wandb_folder")):
                marker = file.with_suffix(".wandb.synced")  # `wandb sync` then passes over it.
                steps = None if marker.exists() else steps
                marker.touch()
        if not run.offline and (resumed_at or self.is_ours):
            steps = int(run.summary.get("agent_steps", 0))
        self.steps = resumed_at if steps is None else steps

    def log(self, line: dict[str, float], video: bytes | None = None) -> None:
        with self._surviving():
            if "eval/return_best" in line:  # for skipped lines too: offline, a summary starts empty
                self.run.summary["eval/return_best"] = line["eval/return_best"]
            if line["agent_steps"] > self.steps:
                film = {"eval/video": wandb.Video(io.BytesIO(video), format="mp4")} if video else {}
                self.run.log(line | film)
                self.steps = int(line["agent_steps"])

    def close(self, exit_code: int, model: Path | None) -> None:
        """An `exit_code` above 128 stands for a signal."""
        stopped, settings = exit_code > 128, self.run.settings
        # A sweep's agent ends a poor trial by SIGTERM. Marked as pre-empted, it would be requeued.
        intended = self._stop_asked or (settings.sweep_id and exit_code == 128 + signal.SIGTERM)
        self._stop_asked = True
        # The client's own timeout does not cover an artifact, and is too long after a signal.
        limit = threading.Timer(GRACE_SECONDS + (0 if stopped else settings.finish_timeout), _kill)
        if self.is_ours and not self.run.offline and (stopped or settings.finish_timeout):
            limit.start()
        if model:
            with self._surviving():
                _log_model(self.run, model)
        if self.is_ours:
            with self._surviving():
                if stopped and not intended:
                    self.run.mark_preempting()
                self.run.finish(0 if stopped and intended else exit_code)
            limit.cancel()
            if self.failed:
                _reset()

    def _stop(self) -> None:
        """W&B's stop button. The client's own SIGINT is lost on a rank that a launcher started."""
        if not self._stop_asked:
            self._stop_asked = True
            os.kill(os.getpid(), signal.SIGTERM)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.failed:
                warn(
                    f"W&B did not take all of this run ({describe(error)}). A resume sends the "
                    f"rest, or `wandb sync --include-online` on {self.run.settings.sync_dir}"
                )
            self.failed = True


def _public(config: dict[str, Any]) -> Any:
    """A config's tree, nested or flat, as it may leave the machine."""
    shown = redacted(config)
    run, prefix = (shown["run"], "") if "run" in shown else (shown, "run.")
    for key in (f"{prefix}name", f"{prefix}label"):
        run[key] = run[key] and public_name(run[key], config)
    return shown


def _start(settings: dict[str, Any], config: dict[str, Any]) -> wandb.Run:
    arguments, sys.argv = sys.argv, sys.argv[:1]  # The client would send them, passwords and all.
    try:
        return wandb.init(settings=settings, config=config)
    except Exception as error:
        warn(f"W&B logs offline, since it cannot start the run online ({describe(error)}).")
        _reset()  # The failed start still holds the run's id.
        return wandb.init(settings=settings, config=config, mode="offline")
    finally:
        sys.argv = arguments


def _log_model(run: wandb.Run, path: Path) -> None:
    """Only the networks and their config go up, since any other state may hold a secret."""
    saved = torch.load(path, "cpu", weights_only=True)
    shown = {key: saved[key] for key in ("state_dict", "vdqn", "pytorch-lightning_version")}
    shown["vdqn"]["config"] = _public(shown["vdqn"]["config"])
    name = re.sub(r"[^\w.-]", "-", f"best-{run.id}", flags=re.ASCII)
    with tempfile.TemporaryDirectory() as folder:
        torch.save(shown, Path(folder, path.name))
        run.log_artifact(Path(folder, path.name), name=name, type="model", aliases=["best"])


def _kill() -> None:
    """Fail every call that waits for the server."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.name() == "wandb-core":
                child.kill()


def _reset() -> None:
    with suppress(Exception, SystemExit):  # its ways of reporting that its process has died
        wandb.teardown()
    wandb.run = None  # or the next run would take it for the user's own
