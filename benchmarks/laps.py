"""The one way in which trainings are timed.

Each lives in a process of its own, and they take turns: a lap to warm up, then 15 short ones, so
that a machine's drift falls on all alike. The median lap counts.
"""

import functools
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

ROUNDS = 15
Tick = Callable[[int, int], None]  # a training calls it often, with its agent steps and updates
Training = Callable[[Tick], None]


class _Laps:
    """Holds the training still until it is told to run a lap of so many seconds."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._start: tuple[float, int, int] | None = None
        self._end = 0.0

    def tick(self, steps: int, updates: int) -> None:
        if not updates or time.perf_counter() < self._end:
            return
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        if self._start:
            began, steps_then, updates_then = self._start
            self._pipe.send(
                (time.perf_counter() - began, steps - steps_then, updates - updates_then)
            )
        if (length := self._pipe.recv()) is None:
            sys.exit()
        now = time.perf_counter()
        self._start, self._end = (now, steps, updates), now + length


def _compete(training: Training, pipe: Connection) -> None:
    os.environ["WANDB_MODE"] = "disabled"
    training(_Laps(pipe).tick)


def compare(trainings: dict[str, Training], seconds: float, steps_an_update: int) -> None:
    """Print each one's agent steps a second, with their quartiles and the ratio to the first."""
    quartiles = measure(trainings, seconds, steps_an_update)
    _, first, _ = next(iter(quartiles.values()))
    for name, (low, rate, high) in quartiles.items():
        print(f"| {name} | {rate:,.0f} ({low:,.0f}–{high:,.0f}) | {rate / first:.2f} |", flush=True)


def measure(
    trainings: dict[str, Training], seconds: float, steps_an_update: int, rounds: int = ROUNDS
) -> dict[str, list[float]]:
    """The quartiles of each one's agent steps a second."""

    def lap(pipe: Connection) -> float:
        pipe.send(seconds)
        elapsed, steps, updates = pipe.recv()
        assert steps == steps_an_update * updates, f"{updates} updates in {steps} steps"
        return steps / elapsed

    context, pipes = multiprocessing.get_context("spawn"), []
    for training in trainings.values():
        ours, theirs = context.Pipe()
        context.Process(target=_compete, args=(training, theirs)).start()
        theirs.close()
        pipes.append(ours)
    _, *rates = [[lap(pipe) for pipe in pipes] for _ in range(1 + rounds)]
    for pipe in pipes:
        pipe.send(None)
    return dict(zip(trainings, map(statistics.quantiles, zip(*rates, strict=True)), strict=True))


def ticking_fit(tick: Tick, presets: list[str], settings: dict[str, Any]) -> None:
    """vdqn's training: through `fit`, with its logs, progress lines and signal checks."""
    from vdqn_lightning import fit, load_config
    from vdqn_lightning.training.callbacks.progress import Progress

    show = Progress.on_train_batch_end

    @functools.wraps(show)  # Else it would count as a hook of a user's, which slows a run.
    def show_and_tick(progress: Progress, *arguments: Any) -> None:
        show(progress, *arguments)
        if not (clock := progress.module.clock).updates_owed:
            tick(clock.steps, clock.updates)

    Progress.on_train_batch_end = show_and_tick
    endless = {"train.total_steps": 10**8, "eval.every_steps": 0, "checkpoint.every_steps": 0}
    with tempfile.TemporaryDirectory() as root:
        fit(load_config(presets, overrides={"run.root": root, **endless, **settings}))
