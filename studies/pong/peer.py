"""Stable-Baselines3's DQN on Pong, with the settings of RL Baselines3 Zoo.

    make peers && .venv-peers/bin/python studies/pong/peer.py > studies/pong/peer.csv

It prints a row every 100K steps. The seconds leave out the evaluations, and those in peer.csv
are on one core, beside other work. Three settings of PyTorch shorten the wait, and leave the
algorithm as it is. Without them, on two free cores, it makes 177 steps a second once it learns.
"""

import time

import ale_py  # noqa: F401 - registers the games
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack

SEED, ROW_STEPS, LAST_STEP, EPISODES = 0, 100_000, 1_000_000, 5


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
        return self.num_timesteps < LAST_STEP


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    model = DQN(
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
        policy_kwargs={"optimizer_kwargs": {"fused": True}},
    )
    model.policy.to(memory_format=torch.channels_last)
    model.learn(10_000_000, Rows())  # The Zoo's length, which sets how fast ε falls.
