"""Small networks on one core, beside Stable-Baselines3 and Rejax.

    make peers && .venv-peers/bin/python benchmarks/small.py

CartPole has 8 environments, layers of 64 units, batches of 64 and an update every 8 steps.
Pendulum has one environment, layers of 256 units, batches of 256 and an update at every step.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from laps import Tick, compare, measure, ticking_fit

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
EARLY_STOPPING = {
    "class_path": "lightning.pytorch.callbacks:EarlyStopping",
    "init_args": {"monitor": "eval/return_mean"},
}
VARIANTS = {
    "compiled": {},
    "without a compiler": {"trainer.compile": False},
    "with EarlyStopping": {"trainer.callbacks": [EARLY_STOPPING]},
    "with noisy layers": {"network.noisy": True},
    "with a user's σ loss and target": {
        "loss.sigma": "losses:upside",
        "loss.target": "losses:soft_target",
    },
}
SEEDS, SUITE_STEPS, REJAX_STEPS = 16, 100_000, 512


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
    states = jax.jit(jax.vmap(agent.init_state))(jax.random.split(jax.random.PRNGKey(0), SEEDS))
    while True:
        states = jax.block_until_ready(go_on(states))
        tick(total := int(states.global_step.sum()), total // 8)


def suite_rate() -> float:
    """Of the whole command, from its start to its end, with all runs' checkpoints."""
    with tempfile.TemporaryDirectory() as root:
        shared = {"run.root": root, "train.total_steps": SUITE_STEPS, "eval.every_steps": 0}
        shared |= {"games": ["CartPole-v1"], "seeds": list(range(SEEDS)), "wandb.mode": "disabled"}
        own = {key: value for key, value in CARTPOLE.items() if key != "env"} | {"env.count": 8}
        file = Path(root, "suite.yaml")
        file.write_text(json.dumps(shared | {"methods": {"V-DQN": own}}))
        start = time.perf_counter()
        command = [sys.executable, "-m", "vdqn_lightning", "suite", "--config", file]
        subprocess.run(command, check=True, stdout=sys.stderr)
        return SEEDS * SUITE_STEPS / (time.perf_counter() - start)


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OMP_NUM_THREADS"] = "1"
    cartpole = {"Stable-Baselines3's DQN": partial(stable_baselines3, continuous=False)}
    for name, settings in VARIANTS.items():
        cartpole[f"V-DQN, {name}"] = partial(ticking_fit, presets=[], settings=CARTPOLE | settings)
    compare(cartpole, seconds=0.5, steps_an_update=8)

    _, theirs, _ = measure({"Rejax": rejax_seeds}, seconds=1, steps_an_update=8)["Rejax"]
    ours = suite_rate()  # The laps above have left its build in the cache.
    print(f"| Rejax's DQN, {SEEDS} seeds at once | {theirs:,.0f} | 1 |")
    print(f"| vdqn suite, {SEEDS} seeds in turn | {ours:,.0f} | {ours / theirs:.2f} |", flush=True)

    pendulum = {
        "Stable-Baselines3's SAC": partial(stable_baselines3, continuous=True),
        "SAC": partial(ticking_fit, presets=["pendulum", "sac"], settings=PENDULUM),
        "V-SAC": partial(ticking_fit, presets=["pendulum"], settings=PENDULUM),
    }
    compare(pendulum, seconds=0.5, steps_an_update=1)


if __name__ == "__main__":
    main()
