"""One W&B run, behind a thread of its own.

Most of the client's calls can wait on the server for long. So training only fills a queue, and
waits for the thread a bounded time at the start and at the end.
"""

import io
import os
import queue
import re
import shlex
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import wandb

from vdqn_lightning.core.errors import describe
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.system.signals import stop_signal
from vdqn_lightning.training.wandb import private, stretches
from vdqn_lightning.training.wandb.settings import END_SECONDS, in_effect

START_SECONDS = 3.0  # so that users' callbacks find `wandb.run` when the server is well
SIGNAL_SECONDS = 4.0
LOCAL_SECONDS = 3.0  # for work that needs no server
_POLL_SECONDS = 0.02


class Sender:
    """`earlier` are the lines up to `resumed_at`, the step from which a known run goes on."""

    _run: wandb.Run

    def __init__(
        self,
        settings: wandb.Settings,
        config: dict[str, Any],
        resumed_at: int,
        earlier: list[dict[str, float]],
    ) -> None:
        self._settings, self._effective = settings, in_effect(settings)
        self._config, self._resumed_at, self._earlier = config, resumed_at, earlier
        self._users_run = wandb.run
        self._first_step = self._last_step = 0  # the highest that W&B had at the start, and has now
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._opened, self._done = threading.Event(), threading.Event()
        self._online = self._closing = self._stop_asked = self._failed = False

    def start(self) -> None:
        threading.Thread(target=self._work, name="wandb", daemon=True).start()
        if not _wait(self._opened, START_SECONDS, after_signal=0):
            say("W&B has not answered yet. Training goes on, and its metrics are kept for W&B.")

    def log(self, line: dict[str, float], video: bytes | None = None) -> None:
        self._jobs.put(partial(self._log, line, video))

    def log_model(self, path: Path) -> None:
        self._jobs.put(partial(self._log_model, path))

    def close(self, exit_code: int, number: signal.Signals | None = None) -> None:
        """`number` is the signal that has stopped the run, if one has."""
        self._closing = True
        # A sweep's agent ends a poor trial by SIGTERM. Marked as pre-empted, it would be requeued.
        intended = self._stop_asked or (self._effective.sweep_id and number == signal.SIGTERM)
        preempted = bool(number and not intended)
        if self._users_run is None:
            self._jobs.put(
                partial(self._finish, 0 if number and intended else exit_code, preempted)
            )
        self._jobs.put(None)
        # The client gives up by itself at its timeout. That is too late after a signal, and it
        # covers neither the start nor an artifact.
        seconds = (self._effective.finish_timeout or END_SECONDS) + LOCAL_SECONDS
        if not _wait(self._done, SIGNAL_SECONDS if number else seconds, SIGNAL_SECONDS):
            if self._users_run is None:
                private.kill_uploader()  # a start that is still waiting then goes on offline
            if not self._done.wait(LOCAL_SECONDS):
                self._report(TimeoutError("no answer"))

    def _ask_to_stop(self) -> None:
        """W&B's stop button. The client's own SIGINT is lost on a rank that a launcher started."""
        self._stop_asked = True
        if not self._closing:
            ignored = signal.getsignal(signal.SIGINT) is signal.SIG_IGN
            os.kill(os.getpid(), signal.SIGTERM if ignored else signal.SIGINT)

    def _report(self, error: Exception) -> None:
        if self._failed:
            return
        self._failed = True
        warn(f"W&B did not take all of this run ({describe(error)}). A resume sends the rest.")
        if self._online:
            command = shlex.join(["wandb", "sync", "--include-online", self._run.settings.sync_dir])
            say(f"If the run is over, this does, but may repeat some lines: {command}")

    # The methods from here on run on the thread.

    def _work(self) -> None:
        usable = self._attempt(self._open)
        self._opened.set()
        for job in iter(self._jobs.get, None):
            if usable:
                self._attempt(job)
        if self._failed and self._users_run is None:
            _reset_client()
        self._done.set()

    def _attempt(self, job: Callable[[], None]) -> bool:
        try:
            job()
        except Exception as error:
            self._report(error)
            return False
        return True

    def _open(self) -> None:
        if self._users_run is not None:
            self._run = self._users_run
            given = self._run.config.keys()  # a sweep's values, or the user's
            self._run.config.update({k: v for k, v in self._config.items() if k not in given})
            self._last_step = self._run.summary.get("agent_steps", 0) if self._resumed_at else 0
        else:
            self._first_step = self._last_step = self._start_run()
            stretches.write_note(Path(self._run.settings.sync_file), self._first_step, None)
        self._run.define_metric("agent_steps")
        self._run.define_metric("*", step_metric="agent_steps")
        for line in self._earlier:
            self._log(line, None)

    def _start_run(self) -> int:
        """Start online if possible, and return the highest step that W&B has."""
        files = private.stretches(self._effective)
        can_resend = bool(self._earlier) or not self._resumed_at
        self._settings.stop_fn = self._ask_to_stop
        if self._settings.mode not in ("offline", "dryrun"):
            try:
                self._run = wandb.init(settings=self._settings, config=self._config)
            except Exception as error:
                warn(f"W&B logs offline, since it cannot start the run online ({describe(error)}).")
                _reset_client()  # the failed start still holds the run's id
            else:
                self._online = True
                say(f"W&B logs online: {self._run.url}")
                for file in files if can_resend else ():  # their lines go up now
                    private.exclude_from_sync(file)
                return int(self._run.summary.get("agent_steps", 0))
        steps = [stretches.last_step(file, self._resumed_at, can_resend) for file in files]
        self._run = wandb.init(settings=self._settings, config=self._config, mode="offline")
        return max(steps, default=self._resumed_at)  # without files, they were synced and removed

    def _log(self, line: dict[str, float], video: bytes | None) -> None:
        if "eval/return_best" in line:  # a stretch's summary starts empty, so for skipped lines too
            self._run.summary["eval/return_best"] = line["eval/return_best"]
        if line["agent_steps"] > self._last_step:
            media = {"eval/video": wandb.Video(io.BytesIO(video), format="mp4")} if video else {}
            self._run.log({**line, **media})
            self._last_step = int(line["agent_steps"])

    def _log_model(self, path: Path) -> None:
        name = re.sub(r"[^\w.-]", "-", f"best-{self._run.id}", flags=re.ASCII)
        self._run.log_artifact(path, name=name, type="model", aliases=["best"])

    def _finish(self, exit_code: int, preempted: bool) -> None:
        if preempted:
            self._run.mark_preempting()
        self._run.finish(exit_code)
        stretches.write_note(Path(self._run.settings.sync_file), self._first_step, self._last_step)


def _wait(event: threading.Event, seconds: float, after_signal: float) -> bool:
    """Wait up to `seconds`, and up to `after_signal` from the time that a stop signal is seen."""
    deadline = time.monotonic() + seconds
    while not event.wait(_POLL_SECONDS) and time.monotonic() < deadline:
        if stop_signal():
            deadline = min(deadline, time.monotonic() + after_signal)
    return event.is_set()


def _reset_client() -> None:
    with suppress(Exception, SystemExit):  # its ways of reporting that its process has died
        wandb.teardown()
    wandb.run = None  # or the next run would take it for the user's own
