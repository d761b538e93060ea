"""`vdqn_atari` on two cores, alone and beside a busy process."""

import os
import sys
from contextlib import nullcontext
from functools import partial

import psutil
from laps import Tick, compare, ticking_fit

SETTINGS = {"train.prefill_steps": 64, "replay.capacity": 20_000, "trainer.accelerator": "cpu"}


def train(tick: Tick, threads: int = 2) -> None:
    ticking_fit(tick, ["vdqn_atari"], SETTINGS | {"trainer.threads": threads})


def beside_a_busy_process(tick: Tick, always_spins: bool = False) -> None:
    """That process rests while the other trainings have their laps."""
    from vdqn_lightning.training import session

    def tick_alone(steps: int, updates: int) -> None:
        busy.suspend()
        tick(steps, updates)
        busy.resume()

    if always_spins:
        session.spinning_only_on_free_cores = nullcontext
    busy = psutil.Popen([sys.executable, "-c", "while True: pass"])
    try:
        busy.suspend()
        train(tick_alone)
    finally:
        busy.kill()


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    trainings = {
        "One thread, alone": partial(train, threads=1),
        "Two threads, alone": train,
        "Two threads, beside a busy process": beside_a_busy_process,
        "The same, if idle threads spin": partial(beside_a_busy_process, always_spins=True),
    }
    compare(trainings, seconds=2, steps_an_update=4)
