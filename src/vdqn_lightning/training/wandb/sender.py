"""One W&B run, behind a thread of its own.

Most of the client's calls can wait on the server without limit. So training only fills a queue,
and waits for the thread a bounded time at the start and at the end.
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

import psutil
import wandb
from wandb.sdk.lib import module as wandb_globals

from vdqn_lightning.core.errors import describe
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.system.signals import stop_signal
from vdqn_lightning.training.wandb import local_files
from vdqn_lightning.training.wandb.settings import in_effect

START_SECONDS = 3.0  # so that users' callbacks find `wandb.run` when the server is well
END_SECONDS = 30.0  # unless WANDB_FINISH_TIMEOUT is set
MODEL_SECONDS = 270.0  # more, with a checkpoint to upload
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
        self._config = config
        self._resumed_at = resumed_at
        self._earlier = earlier
        self._users_run = wandb.run
        self._goes_online = wandb.run is None and settings.mode not in ("offline", "dryrun")
        self._last_step = 0  # the highest that W&B has
        self._end_seconds = self._effective.finish_timeout or END_SECONDS
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._opened, self._done = threading.Event(), threading.Event()
        self._connecting = threading.Lock()  # taken by the first to end the online start
        self._online = self._closing = self._stop_asked = self._faulty = False

    def start(self) -> None:
        threading.Thread(target=self._work, name="wandb", daemon=True).start()
        if not _wait(self._opened, START_SECONDS, after_signal=0):
            say("W&B has not answered yet. Training goes on, and its metrics are kept for W&B.")

    def log(self, line: dict[str, float], video: bytes | None = None) -> None:
        self._jobs.put(partial(self._log, line, video))

    def log_model(self, path: Path) -> None:
        self._end_seconds += 0 if self._effective.finish_timeout else MODEL_SECONDS
        self._jobs.put(partial(self._log_model, path))

    def close(self, exit_code: int) -> None:
        self._close(exit_code, False, self._end_seconds)

    def close_for_signal(self, number: signal.Signals) -> None:
        # A sweep's agent ends a poor trial by SIGTERM. Marked as pre-empted, it would be requeued.
        meant = self._stop_asked or (bool(self._effective.sweep_id) and number == signal.SIGTERM)
        self._close(0 if meant else 128 + number, not meant, SIGNAL_SECONDS)

    def _close(self, exit_code: int, preempted: bool, seconds: float) -> None:
        self._closing = True
        if self._users_run is None:
            self._jobs.put(partial(self._finish, exit_code, preempted))
        self._jobs.put(None)
        began = time.monotonic()
        opened = _wait(self._opened, min(seconds, END_SECONDS) / 2, SIGNAL_SECONDS / 2)
        if not opened and self._goes_online and self._connecting.acquire(False):
            _kill_service()  # fails the online start, so that the thread goes on offline
        seconds -= time.monotonic() - began
        if not (opened and self._online):
            seconds = max(seconds, LOCAL_SECONDS)
        if not _wait(self._done, seconds, after_signal=SIGNAL_SECONDS):
            self._give_up()

    def _give_up(self) -> None:
        self._faulty = True
        if self._users_run is None:
            _kill_service()  # or the client would wait for it as the process exits
            self._done.wait(LOCAL_SECONDS)
        warn("W&B did not take all of this run in time. A resume sends it the missing lines.")
        if self._online:
            command = shlex.join(["wandb", "sync", "--include-online", self._run.settings.sync_dir])
            say(f"If the run is over, this does, but may repeat some: {command}")

    def _ask_to_stop(self) -> None:
        """W&B's stop button. The client's own SIGINT is lost on a rank that a launcher started."""
        self._stop_asked = True
        if not self._closing:
            deaf = signal.getsignal(signal.SIGINT) is signal.SIG_IGN
            os.kill(os.getpid(), signal.SIGTERM if deaf else signal.SIGINT)

    # From here on, on the thread.

    def _work(self) -> None:
        usable = self._attempt(self._open)
        self._opened.set()
        for job in iter(self._jobs.get, None):
            if usable:
                self._attempt(job)
        if self._faulty and self._users_run is None:
            _reset_client()
        self._done.set()

    def _attempt(self, job: Callable[[], None]) -> bool:
        try:
            job()
        except Exception as error:
            if not self._faulty:
                warn(f"W&B failed, and may lack part of this run ({describe(error)}).")
            self._faulty = True
            return False
        return True

    def _open(self) -> None:
        if self._users_run is not None:
            self._run = self._users_run
            given = self._run.config.keys()  # a sweep's values, or the user's
            self._run.config.update({k: v for k, v in self._config.items() if k not in given})
            self._last_step = self._run.summary.get("agent_steps", 0) if self._resumed_at else 0
        else:
            self._start_run()
        self._run.define_metric("agent_steps")
        self._run.define_metric("*", step_metric="agent_steps")
        for line in self._earlier:
            self._log(line, None)

    def _start_run(self) -> None:
        stretches = local_files.stretches(self._effective.wandb_dir, str(self._effective.run_id))
        self._settings.stop_fn = self._ask_to_stop
        if not (self._goes_online and self._connect()):
            self._run = wandb.init(settings=self._settings, config=self._config, mode="offline")
            # Without files, they were synced and cleaned away.
            self._last_step = max(map(local_files.last_step, stretches), default=self._resumed_at)
            return
        say(f"W&B logs online: {self._run.url}")
        self._last_step = self._run.summary.get("agent_steps", 0)
        if self._earlier:  # they go up now, and a later `wandb sync` would repeat them
            for stretch in filter(local_files.is_offline, stretches):
                local_files.mark_synced(stretch)

    def _connect(self) -> bool:
        try:
            run = wandb.init(settings=self._settings, config=self._config)
        except Exception as error:
            cause = describe(error) if self._connecting.acquire(False) else "no answer"
        else:
            if self._connecting.acquire(False):
                self._run, self._online = run, True
                return True
            cause = "no answer"
        warn(f"W&B logs offline, since it cannot start the run online ({cause}).")
        _reset_client()  # the failed start still holds the run's id
        return False

    def _log(self, line: dict[str, float], video: bytes | None) -> None:
        if "eval/return_best" in line:  # a stretch's summary starts empty, so for skipped lines too
            self._run.summary["eval/return_best"] = line["eval/return_best"]
        if line["agent_steps"] > self._last_step:
            media = {"eval/video": wandb.Video(io.BytesIO(video), format="mp4")} if video else {}
            self._run.log({**line, **media})

    def _log_model(self, path: Path) -> None:
        name = re.sub(r"[^\w.-]", "-", f"best-{self._run.id}", flags=re.ASCII)
        self._run.log_artifact(path, name=name, type="model", aliases=["best"])

    def _finish(self, exit_code: int, preempted: bool) -> None:
        if preempted:
            self._run.mark_preempting()
        self._run.finish(exit_code)


def _wait(event: threading.Event, seconds: float, after_signal: float) -> bool:
    """Wait up to `seconds`, and up to `after_signal` from the time that a stop signal is seen."""
    deadline = time.monotonic() + seconds
    while not event.wait(_POLL_SECONDS) and time.monotonic() < deadline:
        if stop_signal():
            deadline = min(deadline, time.monotonic() + after_signal)
    return event.is_set()


def _kill_service() -> None:
    """End the client's uploading process, which makes every call that waits for it fail."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.name() == "wandb-core":
                child.kill()


def _reset_client() -> None:
    _kill_service()
    with suppress(Exception, SystemExit):  # its ways of reporting the killed process
        wandb.teardown()
    wandb_globals.unset_globals()  # or the next run would take `wandb.run` for the user's own
