"""Steps a second of the tabular learner against plain Gymnasium loops, on one thread each.

    python benchmarks/tabular.py           # the ratios, in a few seconds
    python benchmarks/tabular.py --whole   # also time `vdqn tabular` on two threads

Exits with 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from threading import Event

import gymnasium
import numpy as np

from vdqn_lightning.tabular import load_tabular_config
from vdqn_lightning.tabular.learner import Learner

MIN_RATIO = 100
MAX_WHOLE_SECONDS = 90
GYMNASIUM_STEPS = 50_000
REPEATS = 3


def compiled() -> int:
    """One full run of `combined`: acting, physics, and the updates of Q and σ."""
    config = load_tabular_config("cartpole_tabular")
    stretches = Learner(config, "combined", 0, Event()).train_until(config.train.episodes)
    return sum(len(pairs) for pairs, _ in stretches)


def gymnasium_alone() -> int:
    """No table and no learning, so faster than any learner on Gymnasium."""
    env = gymnasium.make("CartPole-v1")
    observation, _ = env.reset(seed=0)
    for _ in range(GYMNASIUM_STEPS):
        # Balancing keeps the episodes long: resets would slow this loop down.
        action = int(observation[2] + observation[3] > 0)
        observation, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            observation, _ = env.reset()
    return GYMNASIUM_STEPS


def gymnasium_q_learning() -> int:
    """ε-greedy Q-learning with NumPy, as tutorials write it."""
    grid = load_tabular_config("cartpole_tabular").env
    bins, bounds = np.array(grid.bins), np.array(grid.bounds)
    q, rng = np.zeros((*grid.bins, 2)), np.random.default_rng(0)

    def values(observation: np.ndarray) -> np.ndarray:
        intervals = ((observation + bounds) / (2 * bounds) * bins).astype(int)
        return q[tuple(intervals.clip(0, bins - 1))]

    env = gymnasium.make("CartPole-v1")
    here = values(env.reset(seed=0)[0])
    for _ in range(GYMNASIUM_STEPS):
        action = int(rng.integers(2) if rng.random() < 0.1 else here.argmax())
        observation, reward, terminated, truncated, _ = env.step(action)
        there, over = values(observation), terminated or truncated
        here[action] += 0.1 * (float(reward) + (0 if over else there.max()) - here[action])
        here = values(env.reset()[0]) if over else there
    return GYMNASIUM_STEPS


def steps_per_second(loop: Callable[[], int]) -> float:
    """The best of a few repeats, which leaves out the compilation."""
    rates = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        rates.append(loop() / (time.perf_counter() - start))
    return max(rates)


def whole_seconds() -> float:
    """From starting Python to the last figure, compilation included."""
    with tempfile.TemporaryDirectory() as root:
        command = ["tabular", "--config", "cartpole_tabular", "--threads", "2", "--run.root", root]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "vdqn_lightning", *command], check=True)
        return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--whole", action="store_true", help="also time the whole experiment")
    options = parser.parse_args()

    ours, met = steps_per_second(compiled), True
    print(f"{'compiled':22}{ours:12,.0f} steps/s")
    for peer in (gymnasium_alone, gymnasium_q_learning):
        rate = steps_per_second(peer)
        print(f"{peer.__name__:22}{rate:12,.0f} steps/s; ours is {ours / rate:.0f}×", end=" ")
        print(f"(target: at least {MIN_RATIO}×)", flush=True)
        met &= ours / rate >= MIN_RATIO
    if options.whole:
        seconds = whole_seconds()
        print(f"whole experiment: {seconds:.1f} s (target: at most {MAX_WHOLE_SECONDS} s)")
        met &= seconds <= MAX_WHOLE_SECONDS
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
