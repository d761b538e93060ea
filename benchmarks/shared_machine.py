"""`vdqn fit --config vdqn_atari` on two cores that it must share, beside a one-thread run alone.

All processes start once and are paused. The cases then take turns, so that a machine's drift
falls on all alike.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

ROUNDS, LAP_SECONDS, STEPS_A_LINE = 10, 3, 8
FIT = [sys.executable, "-m", "vdqn_lightning", "fit", "--config=vdqn_atari"]
SHORT = ["--train.prefill_steps=64", f"--log.every_steps={STEPS_A_LINE}", "--wandb.mode=disabled"]


class Run:
    """A paused training that has made its first updates."""

    def __init__(self, stack: ExitStack, *flags: str) -> None:
        root = stack.enter_context(tempfile.TemporaryDirectory())
        self._metrics = Path(root, "run", "metrics.jsonl")
        self.process = start(stack, *FIT, *SHORT, *flags, f"--run.root={root}", "--run.name=run")
        while self.steps() < 100:
            assert self.process.poll() is None
            time.sleep(0.5)
        self.process.suspend()

    def steps(self) -> int:
        return self._metrics.exists() and STEPS_A_LINE * self._metrics.read_text().count("\n")


def start(stack: ExitStack, *command: str) -> psutil.Popen:
    process = stack.enter_context(psutil.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.kill)
    return process


def lap(runs: list[Run], others: list[psutil.Popen]) -> float:
    """The mean steps a second of `runs`, while `others` run too."""
    processes, before = [run.process for run in runs] + others, sum(map(Run.steps, runs))
    for process in processes:
        process.resume()
    time.sleep(LAP_SECONDS)
    for process in processes:
        process.suspend()
    return (sum(map(Run.steps, runs)) - before) / len(runs) / LAP_SECONDS


def compare(cases: dict[str, tuple[list[Run], list[psutil.Popen]]]) -> None:
    rounds = [[lap(*case) for case in cases.values()] for _ in range(ROUNDS)]
    rates = [sum(laps) / ROUNDS for laps in zip(*rounds, strict=True)]
    for name, rate in zip(cases, rates, strict=True):
        print(f"| {name} | {rate:.0f} | {rate / rates[0]:.2f} |")


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with ExitStack() as stack:
        single = [Run(stack, "--trainer.threads=1") for _ in range(2)]
        default = [Run(stack) for _ in range(2)]
        busy = start(stack, sys.executable, "-c", "while True: pass")
        busy.suspend()
        compare(
            {
                "One thread, alone": (single[:1], []),
                "Two one-thread runs at once, each": (single, []),
                "The default, alone": (default[:1], []),
                "Two default runs at once, each": (default, []),
                "The default, beside a busy process": (default[:1], [busy]),
            }
        )


if __name__ == "__main__":
    main()
