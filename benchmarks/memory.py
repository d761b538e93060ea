"""Follows a run's memory for ten times as long as it takes to fill the replay.

It trains on Pong, with evaluations and checkpoints. The network and the batch are small, so that
little hides a leak. The target: from the second filling to the tenth, memory grows by less than
half of what the frames of one filling take.
"""

import argparse
import sys
import tempfile
from typing import Any, ClassVar

import psutil
from lightning import Callback, Trainer

from vdqn_lightning import fit, load_config

FILLINGS = 10
MB = 1e6


class Gauge(Callback):
    """Sums readings by filling, so that it takes no growing memory itself."""

    sums: ClassVar[list[list[int]]] = [[0, 0] for _ in range(FILLINGS + 1)]

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        entry = self.sums[module.clock.steps // module.config.replay.capacity]
        entry[0] += psutil.Process().memory_info().rss
        entry[1] += 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--capacity", type=int, default=10_000)
    capacity = parser.parse_args().capacity
    with tempfile.TemporaryDirectory() as scratch:
        overrides = {
            "run.root": scratch,
            "network.hidden_units": 16,
            "explore": {"epsilon_start": 0.5, "epsilon_end": 0.5},
            "replay.capacity": capacity,
            "train.total_steps": FILLINGS * capacity,
            "train.prefill_steps": capacity // 10,
            "train.update_every_steps": 16,
            "train.batch_size": 4,
            "train.target_sync_every_steps": capacity // 10,
            "eval": {"every_steps": capacity, "episodes": 1, "max_episode_steps": 100},
            "checkpoint.every_steps": capacity,
            "log.every_steps": capacity // 10,
            "wandb.mode": "disabled",
            "trainer": {"accelerator": "cpu", "threads": 1, "callbacks": ["__main__:Gauge"]},
        }
        folder = fit(load_config("vdqn_atari", overrides=overrides)).dir
        frames = next(folder.rglob("frames.bin")).stat().st_size
    means = [total / count for total, count in Gauge.sums[:FILLINGS]]
    growth = means[-1] - means[1]
    print("mean resident MB in each filling:", *(f"{mean / MB:.1f}" for mean in means))
    print(f"growth from the second to the tenth: {growth / MB:.1f} MB")
    print(f"the frames of one filling: {frames / MB:.1f} MB")
    return int(growth >= frames / 2)


if __name__ == "__main__":
    sys.exit(main())
