"""Stable-Baselines3's DQN on Pong, with the settings of RL Baselines3 Zoo.

    make peers && .venv-peers/bin/python studies/pong/peer.py > studies/pong/peer.csv

It prints a row every 100K steps until it is stopped. The seconds leave out the evaluations.
Those in peer.csv are on one core. On two, it makes about 177 steps a second once it learns.
"""

import time

import ale_py  # noqa: F401 - registers the games
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack

SEED, ROW_STEPS, EPISODES = 0, 100_000, 5


def pong(seed: int) -> VecEnv:
    return VecFrameStack(make_atari_env("PongNoFrameskip-v4", seed=seed), n_stack=4)


class Rows(BaseCallback):
    def _on_training_start(self) -> None:
        self._start, self._game = time.monotonic(), pong(SEED + 1)
        print("agent_steps,seconds,eval/return_mean", flush=True)

    def _on_step(self) -> bool:
        if self.num_timesteps % ROW_STEPS == 0:
            paused = time.monotonic()
            score, _ = evaluate_policy(self.model, self._game, EPISODES)
            print(f"{self.num_timesteps},{paused - self._start:.0f},{score:.1f}", flush=True)
            self._start += time.monotonic() - paused
        return True


if __name__ == "__main__":
    DQN(
        "CnnPolicy",
        pong(SEED),
        learning_rate=1e-4,
        buffer_size=100_000,
        learning_starts=100_000,
        batch_size=32,
        train_freq=4,
        target_update_interval=1_000,
        exploration_fraction=0.1,
        exploration_final_eps=0.01,
        seed=SEED,
    ).learn(10_000_000, Rows())
