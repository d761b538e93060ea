"""`vdqn_atari` on two cores: alone, beside a busy process, and beside a second run."""

import os
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import partial

import psutil
from laps import Tick, compare, ticking_fit

SETTINGS = {"train.prefill_steps": 64, "replay.capacity": 20_000, "trainer.accelerator": "cpu"}
SETTINGS["trainer.compile"] = False  # The second run must not spend its start on a build.
BUSY = [sys.executable, "-c", "while True: pass"]
SECOND_RUN = [sys.executable, "-m", "vdqn_lightning", "fit", "--config", "vdqn_atari"]
SECOND_RUN += [f"--{key}={value}" for key, value in SETTINGS.items()]
START_SECONDS = 20  # by which the second run is making updates


def train(tick: Tick, threads: int = 2) -> None:
    ticking_fit(tick, ["vdqn_atari"], SETTINGS | {"trainer.threads": threads})


def beside(tick: Tick, command: list[str], always_spins: bool = False) -> None:
    """That process rests while the other trainings have their laps."""
    from vdqn_lightning.training import session

    def tick_alone(steps: int, updates: int) -> None:
        other.suspend()
        tick(steps, updates)
        other.resume()

    if always_spins:
        session.spinning_only_on_free_cores = nullcontext
    with tempfile.TemporaryDirectory() as folder:
        other = psutil.Popen(command, cwd=folder)
        try:
            time.sleep(START_SECONDS if command == SECOND_RUN else 0)
            other.suspend()
            train(tick_alone)
        finally:
            other.kill()


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    trainings = {
        "One thread, alone": partial(train, threads=1),
        "Two threads, alone": train,
        "Two threads, beside a second such run": partial(beside, command=SECOND_RUN),
        "Two threads, beside a busy process": partial(beside, command=BUSY),
        "The same, if idle threads spin": partial(beside, command=BUSY, always_spins=True),
    }
    compare(trainings, seconds=2, steps_an_update=4)
