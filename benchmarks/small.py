"""Small networks on one core, beside Stable-Baselines3 and Rejax.

    make peers && .venv-peers/bin/python benchmarks/small.py

CartPole has 8 environments, layers of 64 units, batches of 64 and an update every 8 steps.
Pendulum has one environment, layers of 256 units, batches of 256 and an update at every step.
"""

import os
import sys
from functools import partial
from typing import Any

from laps import Tick, compare, ticking_fit

CARTPOLE = {
    "env": {"id": "CartPole-v1", "count": 8},
    "network": {"mlp_units": [64], "hidden_units": 64},
    "loss.kind": "huber",
    "replay.capacity": 100_000,
    "optim.lr": 1e-4,
    "train.prefill_steps": 1000,
    "train.update_every_steps": 8,
    "train.batch_size": 64,
    "train.target_sync_every_steps": 256,
    "trainer.accelerator": "cpu",
}
PENDULUM = {
    "env.count": 1,
    "network": {"mlp_units": [256], "hidden_units": 256, "normalize_inputs": False},
    "loss.n_step": 1,
    "optim.lr": 3e-4,
    "train.prefill_steps": 1000,
    "train.update_every_steps": 1,
    "train.batch_size": 256,
    "train.target_sync_every_steps": 1,
    "train.target_tau": 0.005,
    "trainer.accelerator": "cpu",
}
REJAX_SEEDS, REJAX_STEPS = 16, 512


def stable_baselines3(tick: Tick, continuous: bool) -> None:
    """Where nothing is set here, its defaults are the sizes above."""
    from stable_baselines3 import DQN, SAC
    from stable_baselines3.common.env_util import make_vec_env

    def report(*_: Any) -> bool:
        if model.num_timesteps > 1100:
            tick(model.num_timesteps, model._n_updates)
        return True

    shared = {"buffer_size": 100_000, "learning_starts": 1000, "device": "cpu"}
    if continuous:
        model = SAC("MlpPolicy", make_vec_env("Pendulum-v1"), **shared)
    else:
        own = {"batch_size": 64, "train_freq": 1, "target_update_interval": 256}
        model = DQN("MlpPolicy", make_vec_env("CartPole-v1", 8), **shared, **own)
    model.learn(10**8, report, log_interval=None)


def rejax_seeds(tick: Tick) -> None:
    """Its seeds are vmapped, and their steps count together."""
    sys.path.insert(0, f"{sys.prefix}/rejax")  # where `make peers` puts it
    import jax
    from rejax import DQN

    parts = {"agent": "DuelingQNetwork", "ddqn": True, "target_update_freq": 256}
    sizes = {"num_envs": 8, "num_epochs": 1, "batch_size": 64, "buffer_size": 100_000}
    steps = {"total_timesteps": REJAX_STEPS, "eval_freq": REJAX_STEPS, "fill_buffer": 128}
    agent = DQN.create(env="CartPole-v1", **parts, **sizes, **steps)
    agent = agent.replace(eval_callback=lambda *_: ())
    go_on = jax.jit(jax.vmap(lambda state: agent.train(train_state=state)[0]), donate_argnums=0)
    states = jax.jit(jax.vmap(agent.init_state))(
        jax.random.split(jax.random.PRNGKey(0), REJAX_SEEDS)
    )
    while True:
        states = jax.block_until_ready(go_on(states))
        tick(total := int(states.global_step.sum()), total // 8)


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OMP_NUM_THREADS"] = "1"
    untraced = CARTPOLE | {"trainer.callbacks": ["lightning:Callback"]}
    cartpole = {
        "Stable-Baselines3's DQN": partial(stable_baselines3, continuous=False),
        "V-DQN": partial(ticking_fit, presets=[], settings=CARTPOLE),
        "V-DQN without the trace": partial(ticking_fit, presets=[], settings=untraced),
        f"Rejax's DQN, {REJAX_SEEDS} seeds at once": rejax_seeds,
    }
    compare(cartpole, seconds=1, steps_an_update=8)
    pendulum = {
        "Stable-Baselines3's SAC": partial(stable_baselines3, continuous=True),
        "SAC": partial(ticking_fit, presets=["pendulum", "sac"], settings=PENDULUM),
        "V-SAC": partial(ticking_fit, presets=["pendulum"], settings=PENDULUM),
    }
    compare(pendulum, seconds=1, steps_an_update=1)


if __name__ == "__main__":
    main()
