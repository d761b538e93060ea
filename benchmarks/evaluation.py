"""How much sooner an evaluation of Pong ends when its episodes are played in a batch.

All rows count the same episodes, so steps played in vain past the budget are charged to them.
They take turns, and the median of three rounds counts. It uses the GPU if there is one.
"""

import argparse
import statistics
import time

import torch

from vdqn_lightning import VDQNModule, load_config
from vdqn_lightning.agents.dqn.policy import QPolicy
from vdqn_lightning.rollout.evaluation import opened_envs, play_evaluation
from vdqn_lightning.system import devices

ROUNDS = 3
ROWS = ((1, None), (8, 0), (8, None))  # environments and env.workers


def steps_per_second(steps: int, count: int, workers: int | None) -> float:
    config = load_config(overrides={"eval.steps": steps, "env.workers": workers})
    network = VDQNModule(config).online.to(devices.choose_accelerator(config.trainer))
    network.set_precision("auto")
    torch.set_num_threads(devices.choose_threads(config.trainer, network))
    start = time.perf_counter()
    with opened_envs(config, count) as envs:
        scores = play_evaluation(QPolicy(network, config), envs, config.eval, seed=0, evaluation=1)
    return sum(scores.lengths) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    # The shortest evaluation for which a run chooses eight environments.
    parser.add_argument("--steps", type=int, default=80_000)
    steps = parser.parse_args().steps
    devices.keep_freed_memory()
    rounds = [[steps_per_second(steps, *row) for row in ROWS] for _ in range(ROUNDS)]
    rates = list(zip(*rounds, strict=True))
    print("| environments | workers | steps/s (range) | × one |")
    for (count, workers), own in zip(ROWS, rates, strict=True):
        rate, spread = statistics.median(own), f"{min(own):.0f}–{max(own):.0f}"
        ratio = rate / statistics.median(rates[0])
        print(f"| {count} | {workers} | {rate:.0f} ({spread}) | {ratio:.2f} |")


if __name__ == "__main__":
    main()
