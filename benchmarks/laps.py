"""Timing several trainings side by side.

Each lives in a process of its own, and they take turns: a lap to warm up, then 15 short ones, so
that a machine's drift falls on all alike.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection

import torch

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
        if torch.cuda.is_initialized():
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


def step_rates(
    trainings: Sequence[Training], seconds: float, steps_an_update: int
) -> list[tuple[float, ...]]:
    """For each training, its agent steps a second in each lap."""

    def lap(pipe: Connection) -> float:
        pipe.send(seconds)
        elapsed, steps, updates = pipe.recv()
        assert steps == steps_an_update * updates, f"{updates} updates in {steps} steps"
        return steps / elapsed

    context, pipes = multiprocessing.get_context("spawn"), []
    for training in trainings:
        ours, theirs = context.Pipe()
        context.Process(target=_compete, args=(training, theirs)).start()
        theirs.close()
        pipes.append(ours)
    _, *rounds = [[lap(pipe) for pipe in pipes] for _ in range(1 + ROUNDS)]
    for pipe in pipes:
        pipe.send(None)
    return list(zip(*rounds, strict=True))
