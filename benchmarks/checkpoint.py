"""The size of a replay of 1M Atari transitions, and how long a run takes to save it and resume.

To fill the replay quickly, 10,000 steps of random play are stored over and over, each frame as a
copy of its own. The save is the one that a real SIGTERM causes. For scale, a plain write of as many
bytes is timed. It exits with 1 if the save takes over 10 s or doubles the process's memory.
"""

import argparse
import itertools
import os
import resource
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import psutil
from lightning import Callback, Trainer

from vdqn_lightning import VDQNModule, fit, load_config, resume
from vdqn_lightning.envs.factory import training_env

PLAYED_STEPS = 10_000
TARGET_SECONDS = 10
MB = 1e6


def fill(module: VDQNModule) -> None:
    env, replay = training_env(module.config), module.dataset.replay
    capacity = module.config.replay.capacity
    env.reset(0)
    played = []
    actions = np.random.default_rng(0).integers(env.spec.actions, size=min(PLAYED_STEPS, capacity))
    for action in actions.tolist():
        step = env.step(action)
        fields = action, step.reward, step.frame, step.terminated, False
        played.append([np.array([field]) for field in fields])
        if step.terminated:
            env.reset()
    for transition in itertools.islice(itertools.cycle(played), capacity):
        replay.add(*transition)


class FillThenStop(Callback):
    """Stops after an update, so that the optimizer's state is saved too."""

    seen: ClassVar[dict[str, float]] = {}

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if not module.clock.updates:
            return
        if self.seen:
            self.seen |= {"resumed": time.perf_counter(), "restored": len(module.dataset.replay)}
        else:
            self.seen |= {"empty": psutil.Process().memory_info().rss}
            fill(module)
            self.seen |= {"memory": psutil.Process().memory_info().rss}
            self.seen |= {"signalled": time.perf_counter()}
        signal.raise_signal(signal.SIGTERM)


def plain_write_seconds(path: Path, size: int) -> float:
    block, start = os.urandom(1 << 20), time.perf_counter()
    with path.open("wb") as file:
        file.writelines(itertools.repeat(block, size >> 20))
        file.flush()
        os.fsync(file.fileno())
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="Pong")
    parser.add_argument("--transitions", type=int, default=1_000_000)
    parser.add_argument("--folder", help="Where to save; by default, the temporary folder.")
    options = parser.parse_args()
    seen = FillThenStop.seen
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        overrides = {
            "run": {"root": scratch, "name": "run"},
            "env.id": options.game,
            "replay.capacity": options.transitions,
            "train.prefill_steps": 32,
            "wandb.mode": "disabled",
            "trainer": {"accelerator": "cpu", "callbacks": ["__main__:FillThenStop"]},
        }
        with suppress(SystemExit):
            fit(load_config("vdqn_atari", overrides=overrides))
        seconds = time.perf_counter() - seen["signalled"]
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
        files = [path for path in Path(scratch).rglob("*") if path.is_file()]
        size = sum(path.stat().st_size for path in files)
        plain = plain_write_seconds(Path(scratch, "plain"), size)
        start = time.perf_counter()
        with suppress(SystemExit):
            resume(Path(scratch, "run"), trust=True)
    before = seen["memory"]
    print(f"{(before - seen['empty']) / MB:,.0f} MB in memory, {size / MB:,.0f} MB on the disk")
    print(f"save: {seconds:.1f} s (target {TARGET_SECONDS} s); a plain write: {plain:.1f} s")
    print(
        f"memory: {before / MB:,.0f} MB before, at most {peak / MB:,.0f} MB ({peak / before:.2f}×)"
    )
    print(f"resume: {seen['resumed'] - start:.1f} s, {seen['restored']:,} transitions restored")
    whole = seen["restored"] == options.transitions
    return int(seconds > TARGET_SECONDS or peak >= 2 * before or not whole)


if __name__ == "__main__":
    sys.exit(main())
