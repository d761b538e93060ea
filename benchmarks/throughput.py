"""Agent steps a second in training, beside Stable-Baselines3 and Tianshou.

    make peers && .venv-peers/bin/python benchmarks/throughput.py

The libraries take turns, as laps.py describes, and the median counts.
It uses the GPU if there is one.
"""

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import contestants
import laps
import torch

PEERS = {"Stable-Baselines3": contestants.stable_baselines3, "Tianshou": contestants.tianshou}


class Entry(NamedTuple):
    name: str
    envs: int
    workers: bool  # the environments are in other processes
    train: Callable[..., None]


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
    plain = partial(contestants.vdqn, overrides={})
    return [
        *(Entry(name, *crowd, train) for name, train in PEERS.items() for crowd in crowds),
        *(Entry(*entry, partial(contestants.vdqn, overrides=keys)) for *entry, keys in ours),
        Entry("vdqn 0.2.0", 1, False, partial(contestants.released, training=plain)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--seconds", type=float, help="Of a lap; by default 2, or 0.7 on a GPU.")
    options = parser.parse_args()
    seconds = options.seconds or (0.7 if options.device == "cuda" else 2)
    field = entries(options.device)
    trainings = [
        partial(e.train, envs=e.envs, device=options.device, workers=e.workers) for e in field
    ]
    results = list(zip(field, laps.step_rates(trainings, seconds, steps_an_update=4), strict=True))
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
