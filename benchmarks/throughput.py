"""Training on Pong beside Stable-Baselines3 and Tianshou, on the GPU if there is one.

    make peers && .venv-peers/bin/python benchmarks/throughput.py

All have batches of 32, and one update for every 4 agent steps.
"""

from functools import partial
from typing import Any

import torch
from laps import Tick, compare, ticking_fit

GAME = "PongNoFrameskip-v4"
PREFILL_STEPS = 400
CAPACITY = 20_000
LR, ADAM_EPS, EPSILON = 6.25e-5, 1.5e-4, 0.01


def vdqn(tick: Tick, envs: int, device: str, workers: bool, precision: str) -> None:
    """Whether it has workers is left to its default."""
    settings = {"train.prefill_steps": PREFILL_STEPS, "replay.capacity": CAPACITY}
    settings |= {"trainer.accelerator": device, "trainer.precision": precision, "env.count": envs}
    settings["trainer.compile"] = False
    ticking_fit(tick, ["vdqn_atari"], settings)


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


def main() -> None:
    libraries = {"Stable-Baselines3": stable_baselines3, "Tianshou": tianshou}
    libraries["vdqn in float32"] = partial(vdqn, precision="32")
    libraries["vdqn in bf16"] = partial(vdqn, precision="bf16")
    if torch.cuda.is_available():
        device, seconds, counts = "cuda", 0.3, [16]
    else:
        device, seconds, counts = "cpu", 2.0, [1, 4]
    for envs in counts:
        print(f"env.count {envs}")
        own = {"envs": envs, "device": device, "workers": device == "cuda"}
        compare({name: partial(train, **own) for name, train in libraries.items()}, seconds, 4)


if __name__ == "__main__":
    main()
