"""The memory of a replay of 1M transitions, and what a batch costs at 100K and at 1M.

To fill it quickly, 10,000 steps of random play are stored over and over, each frame as a copy of
its own. Stable-Baselines3's buffer is built, not filled, to read its size.
"""

import argparse
import importlib.util
import itertools
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
import numpy as np
import psutil

from vdqn_lightning import load_config
from vdqn_lightning.envs.factory import training_env
from vdqn_lightning.replay.buffer import Replay
from vdqn_lightning.system.ranks import Ranks

PLAYED_STEPS = 10_000
SIZES = (1_000_000, 100_000)


def measure(game: str) -> str:
    env = training_env(load_config(overrides={"env.id": game}))
    rng, played = np.random.default_rng(0), []
    first = env.reset(0)
    for action in rng.integers(env.spec.actions, size=PLAYED_STEPS).tolist():
        step = env.step(action)
        fields = action, step.reward, step.frame, step.terminated, False
        played.append([np.array([field]) for field in fields])
        if step.terminated:
            env.reset()
    replays, grown = [], []
    for size in SIZES:
        before = psutil.Process().memory_info().rss
        replay = Replay(load_config(overrides={"replay.capacity": size}), env.spec, Ranks())
        replay.begin_episodes([0], first[None])
        for transition in itertools.islice(itertools.cycle(played), size):
            replay.add(*transition)
        grown.append(psutil.Process().memory_info().rss - before)
        replays.append(replay)
    laps = [[batch_seconds(replay, rng) for replay in replays] for _ in range(500)]
    large, small = (1000 * statistics.median(column) for column in zip(*laps, strict=True))
    return f"| {game} | {grown[0] / 1e9:.2f} GB | {small:.2f} ms | {large:.2f} ms |"


def batch_seconds(replay: Replay, rng: np.random.Generator) -> float:
    start = time.perf_counter()
    (slots,), (weights,) = replay.sampler.sample((1, 32), len(replay), 0.4)
    replay.batch(slots, weights)
    replay.sampler.update(slots, rng.random(32))
    return time.perf_counter() - start


def peer_bytes() -> int:
    from stable_baselines3.common.buffers import ReplayBuffer

    spaces = gym.spaces.Box(0, 255, (4, 84, 84), np.uint8), gym.spaces.Discrete(6)
    buffer = ReplayBuffer(1000, *spaces)
    return 1000 * sum(x.nbytes for x in vars(buffer).values() if isinstance(x, np.ndarray))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=["Pong", "UpNDown"])
    games = parser.parse_args().games
    print("| game | memory at 1M | a batch at 100K | a batch at 1M |")
    # A new process for each, so that none fills memory that the last one freed.
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        print(*pool.map(measure, games), sep="\n")
    if importlib.util.find_spec("stable_baselines3"):
        print(f"Stable-Baselines3's default buffer at 1M: {peer_bytes() / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
