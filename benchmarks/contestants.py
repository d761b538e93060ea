"""Three libraries set up for the same job: Pong, batch 32, one update for every 4 agent steps.

Each function trains without end, and calls `tick(agent_steps, updates)` after every update.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from laps import Tick

ROOT, RELEASE = Path(__file__).parents[1], "f19f7d5"  # 0.2.0
GAME = "PongNoFrameskip-v4"
PREFILL_STEPS = 400
CAPACITY = 20_000
LR, ADAM_EPS, EPSILON = 6.25e-5, 1.5e-4, 0.01


def ticking_fit(tick: Tick, preset: str | list[str], settings: dict[str, Any]) -> None:
    """Through `fit`, with its logs, progress lines and signal checks."""
    from vdqn_lightning import fit, load_config
    from vdqn_lightning.training.callbacks.progress import Progress

    show = Progress.on_train_batch_end

    def show_and_tick(progress: Progress, *arguments: Any) -> None:
        show(progress, *arguments)
        if not (clock := progress.module.clock).updates_owed:
            tick(clock.steps, clock.updates)

    Progress.on_train_batch_end = show_and_tick  # a callback of our own would run after each update
    with tempfile.TemporaryDirectory() as root:
        fit(load_config(preset, overrides={"run.root": root, "wandb.mode": "disabled", **settings}))


def released(tick: Tick, training: Callable[..., None], **arguments: Any) -> None:
    """The same training by the last release."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
        subprocess.run(["tar", "-xC", folder], input=archive, check=True)
        sys.path.insert(0, f"{folder}/src")
        training(tick, **arguments)


def vdqn(tick: Tick, envs: int, device: str, workers: bool, overrides: dict[str, Any]) -> None:
    settings = {
        "env.count": envs,
        "train.prefill_steps": PREFILL_STEPS,
        "replay.capacity": CAPACITY,
        "trainer.accelerator": device,
    }
    if workers:
        settings["env.workers"] = min(envs, os.cpu_count() or 1)
    ticking_fit(tick, "vdqn_atari", settings | overrides)


def stable_baselines3(tick: Tick, envs: int, device: str, workers: bool) -> None:
    """Its only DQN is the plain one: one stream, uniform replay, no double Q."""
    import ale_py  # noqa: F401 - registers the games
    from stable_baselines3 import DQN
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack

    class Ticker(BaseCallback):
        def _on_rollout_start(self) -> None:
            tick(self.model.num_timesteps, self.model._n_updates)

        def _on_step(self) -> bool:
            return True

    processes = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    games = make_atari_env(GAME, n_envs=envs, seed=0, **(processes if workers else {}))
    DQN(
        "CnnPolicy",
        VecFrameStack(games, n_stack=4),
        learning_rate=LR,
        buffer_size=CAPACITY,
        learning_starts=PREFILL_STEPS,
        train_freq=max(4 // envs, 1),  # counted in steps of all environments together
        gradient_steps=max(envs // 4, 1),
        target_update_interval=30_000,
        exploration_initial_eps=EPSILON,
        exploration_final_eps=EPSILON,
        device=device,
    ).learn(10**9, Ticker())


def tianshou(tick: Tick, envs: int, device: str, workers: bool) -> None:
    """Double, dueling and prioritized: the paper's baseline, which lacks the σ stream."""
    import ale_py  # noqa: F401 - registers the games
    import gymnasium
    import torch
    from tianshou import data
    from tianshou.algorithm import optim
    from tianshou.algorithm.modelfree import dqn
    from tianshou.env import DummyVectorEnv, SubprocVectorEnv
    from tianshou.env.atari import atari_wrapper
    from tianshou.utils.torch_utils import policy_within_training_step
    from torch.nn import Conv2d, Flatten, Linear, Module, ModuleList, ReLU, Sequential

    makers = [lambda: atari_wrapper.wrap_deepmind(gymnasium.make(GAME))] * envs
    games = SubprocVectorEnv(makers, context="fork") if workers else DummyVectorEnv(makers)
    space = games.action_space[0]

    class Network(Module):
        def __init__(self) -> None:
            super().__init__()
            self.convolutions = Sequential(
                *(Conv2d(4, 32, 8, 4), ReLU(), Conv2d(32, 64, 4, 2), ReLU()),
                *(Conv2d(64, 64, 3), ReLU(), Flatten()),
            )
            self.streams = ModuleList(
                Sequential(Linear(64 * 7 * 7, 512), ReLU(), Linear(512, width))
                for width in (1, int(space.n))
            )

        def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[Any, Any]:
            shared = self.convolutions(torch.as_tensor(obs, device=device) / 255)
            v, a = (stream(shared) for stream in self.streams)
            return v + a - a.mean(-1, keepdim=True), state

    policy = dqn.DiscreteQLearningPolicy(model=Network(), action_space=space, eps_training=EPSILON)
    adam = optim.AdamOptimizerFactory(lr=LR, eps=ADAM_EPS)
    learner = dqn.DQN(policy=policy, optim=adam, target_update_freq=7_500).to(device)
    stacking = atari_wrapper.frame_stack_buffer_options(4)
    replay = data.PrioritizedVectorReplayBuffer(CAPACITY, envs, alpha=0.6, beta=0.4, **stacking)
    collector = data.Collector(learner, games, replay, exploration_noise=True)
    collector.collect(n_step=PREFILL_STEPS, random=True, reset_before_collect=True)
    updates = 0
    with policy_within_training_step(policy):
        while True:
            collector.collect(n_step=max(envs, 4))
            for _ in range(max(envs // 4, 1)):
                learner.update(buffer=replay, sample_size=32)
                updates += 1
            tick(collector.collect_step, updates)
