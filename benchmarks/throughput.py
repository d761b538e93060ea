"""Agent steps a second in training, beside Stable-Baselines3 and Tianshou.

    make peers && .venv-peers/bin/python benchmarks/throughput.py

Each contestant lives in a process of its own, and they take turns: a lap to warm up, then 15
short ones, so that a machine's drift falls on all alike. The median counts.
It uses the GPU if there is one.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple

import contestants
import torch

ROUNDS = 15
WARM_UP_SECONDS = 1.5
PEERS = {"Stable-Baselines3": contestants.stable_baselines3, "Tianshou": contestants.tianshou}


class Entry(NamedTuple):
    name: str
    envs: int
    workers: bool  # the environments are in other processes
    train: Callable[..., None]


class Laps:
    """Holds the training still until it is told to run a lap of so many seconds."""

    def __init__(self, pipe: Connection, device: str) -> None:
        self._pipe, self._device = pipe, device
        self._start: tuple[float, int, int] | None = None
        self._end = 0.0

    def tick(self, steps: int, updates: int) -> None:
        if not updates or time.perf_counter() < self._end:
            return
        if self._device == "cuda":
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


def compete(entry: Entry, pipe: Connection, device: str) -> None:
    os.environ["WANDB_MODE"] = "disabled"
    entry.train(Laps(pipe, device).tick, entry.envs, device, entry.workers)


def lap(pipe: Connection, length: float) -> float:
    pipe.send(length)
    seconds, steps, updates = pipe.recv()
    assert steps == 4 * updates, f"unequal work: {updates} updates in {steps} steps"
    return steps / seconds


def entries(device: str) -> list[Entry]:
    if device == "cuda":
        crowds = [(1, False), (16, False), (16, True)]
        ours = [
            (name, envs, envs > 1, {"trainer.cuda_graphs": graphs})
            for envs in (1, 16)
            for name, graphs in (("vdqn", False), ("vdqn, graphs", True))
        ]
    else:
        crowds = [(1, False), (4, False)]
        ours = [("vdqn, float32", 1, False, {"trainer.precision": "32"})]
        ours += [("vdqn", envs, False, {}) for envs in (1, 4)]
    return [
        *(Entry(name, *crowd, train) for name, train in PEERS.items() for crowd in crowds),
        *(Entry(*entry, partial(contestants.vdqn, overrides=keys)) for *entry, keys in ours),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--seconds", type=float, help="Of a lap; by default 2, or 0.7 on a GPU.")
    options = parser.parse_args()
    seconds = options.seconds or (0.7 if options.device == "cuda" else 2)
    field, context, pipes = entries(options.device), multiprocessing.get_context("spawn"), []
    for entry in field:
        ours, theirs = context.Pipe()
        context.Process(target=compete, args=(entry, theirs, options.device)).start()
        theirs.close()
        pipes.append(ours)
    for pipe in pipes:
        lap(pipe, WARM_UP_SECONDS)
    rounds = [[lap(pipe, seconds) for pipe in pipes] for _ in range(ROUNDS)]
    for pipe in pipes:
        pipe.send(None)

    results = list(zip(field, zip(*rounds, strict=True), strict=True))
    print(
        "| library | environments | steps/s (quartiles) |", " | ".join(f"× {p}" for p in PEERS), "|"
    )
    for entry, rates in results:
        low, rate, high = statistics.quantiles(rates)
        # Against each peer's better result with at most as many environments.
        rivals = [
            max(statistics.median(r) for e, r in results if e.name == p and e.envs <= entry.envs)
            for p in PEERS
        ]
        ratios = " | ".join(f"{rate / rival:.2f}" for rival in rivals)
        envs = f"{entry.envs}, in workers" if entry.workers else entry.envs
        print(f"| {entry.name} | {envs} | {rate:.0f} ({low:.0f}–{high:.0f}) | {ratios} |")


if __name__ == "__main__":
    main()
