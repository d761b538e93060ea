"""Agent steps a second in training, beside Stable-Baselines3 and Tianshou.

    make peers && .venv-peers/bin/python benchmarks/throughput.py

Each contestant lives in a process of its own, and they take turns: a lap to warm up, then three
timed ones, of which the median counts. It uses the GPU if there is one.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import contestants
import torch

ROUNDS = 3
WARM_UP_STEPS = 160
PEERS = {"Stable-Baselines3": contestants.stable_baselines3, "Tianshou": contestants.tianshou}


class Entry(NamedTuple):
    name: str
    envs: int
    train: Callable[..., None]
    arguments: tuple[Any, ...] = ()


class Laps:
    """Holds the training still until it is told to run a lap of so many steps."""

    def __init__(self, pipe: Connection, device: str) -> None:
        self._pipe, self._device = pipe, device
        self._start: tuple[float, int, int] | None = None
        self._end = 0

    def tick(self, steps: int, updates: int) -> None:
        if not updates or steps < self._end:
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
        self._start, self._end = (time.perf_counter(), steps, updates), steps + length


def compete(entry: Entry, pipe: Connection, device: str) -> None:
    os.environ["WANDB_MODE"] = "disabled"
    entry.train(Laps(pipe, device).tick, entry.envs, device, *entry.arguments)


def lap(pipe: Connection, length: int) -> float:
    pipe.send(length)
    seconds, steps, updates = pipe.recv()
    assert steps == 4 * updates, f"unequal work: {updates} updates in {steps} steps"
    return steps / seconds


def entries(device: str) -> list[Entry]:
    many = 16 if device == "cuda" else 4
    ours = [
        ("vdqn, float32", 1, {"trainer.precision": "32"}),
        ("vdqn", 1, {}),
        ("vdqn", many, {}),
    ]
    if device == "cuda":
        fastest = {"trainer.cuda_graphs": True, "env.atari.workers": True}
        ours.append(("vdqn, graphs and workers", many, fastest))
    return [
        *(Entry(name, envs, train) for name, train in PEERS.items() for envs in (1, many)),
        *(Entry(name, envs, contestants.vdqn, (overrides,)) for name, envs, overrides in ours),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--steps", type=int, help="Of a lap; by default 800, or 8,000 on a GPU.")
    options = parser.parse_args()
    steps = options.steps or (8000 if options.device == "cuda" else 800)
    field, context, pipes = entries(options.device), multiprocessing.get_context("spawn"), []
    for entry in field:
        ours, theirs = context.Pipe()
        context.Process(target=compete, args=(entry, theirs, options.device)).start()
        theirs.close()
        lap(ours, WARM_UP_STEPS)
        pipes.append(ours)
    rounds = [[lap(pipe, steps) for pipe in pipes] for _ in range(ROUNDS)]
    for pipe in pipes:
        pipe.send(None)

    results = list(zip(field, zip(*rounds, strict=True), strict=True))
    print("| library | environments | steps/s (range) |", " | ".join(f"× {p}" for p in PEERS), "|")
    for entry, rates in results:
        rate = statistics.median(rates)
        # Against each peer's better result with at most as many environments.
        rivals = [
            max(statistics.median(r) for e, r in results if e.name == p and e.envs <= entry.envs)
            for p in PEERS
        ]
        ratios = " | ".join(f"{rate / rival:.2f}" for rival in rivals)
        spread = f"{min(rates):.0f}–{max(rates):.0f}"
        print(f"| {entry.name} | {entry.envs} | {rate:.0f} ({spread}) | {ratios} |")


if __name__ == "__main__":
    main()
