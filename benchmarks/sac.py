"""SAC on Pendulum beside Stable-Baselines3's, on one core and with equal sizes and settings.

    make peers && .venv-peers/bin/python benchmarks/sac.py {speed,scores}

`speed` has one environment, two layers of 256 units, batches of 256 and an update at every step.
`scores` gives Stable-Baselines3 the settings of the preset `pendulum`, on seeds 0–9.
"""

import argparse
import os
from functools import partial
from typing import Any

import laps
import numpy as np
import torch
from contestants import ticking_fit
from scipy import stats
from small import race

from vdqn_lightning import Config, load_config

LARGE = {
    "env.count": 1,
    "network.mlp_units": [256],
    "network.hidden_units": 256,
    "network.normalize_inputs": False,
    "loss.n_step": 1,
    "optim.lr": 3e-4,
    "train.total_steps": 10**8,
    "train.batch_size": 256,
    "train.update_every_steps": 1,
    "train.target_sync_every_steps": 1,
    "train.target_tau": 0.005,
    "eval.every_steps": 0,
    "checkpoint.every_steps": 0,
}
PLAIN = {"loss.sigma": "none", "explore.candidates": 1}


def peer(config: Config) -> Any:
    from stable_baselines3 import SAC
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    train, envs = config.train, make_vec_env(config.env.id, config.env.count, config.seed)
    updates = int(config.env.count / train.update_every_steps)
    assert train.target_sync_every_steps == config.env.count
    return SAC(
        "MlpPolicy",
        VecNormalize(envs, norm_obs=True, norm_reward=False)
        if config.network.normalize_inputs
        else envs,
        learning_rate=lambda left: config.optim.lr * left,
        buffer_size=config.replay.capacity,
        learning_starts=train.prefill_steps,
        batch_size=train.batch_size,
        tau=train.target_tau,
        gamma=config.loss.gamma,
        gradient_steps=updates,
        target_update_interval=updates,  # It counts updates here.
        n_steps=config.loss.n_step,
        ent_coef=f"auto_{config.loss.temperature}",
        policy_kwargs={"net_arch": [*config.network.mlp_units, config.network.hidden_units]},
        seed=config.seed,
        device="cpu",
    )


def ticking_peer(tick: laps.Tick) -> None:
    model = peer(load_config("pendulum", overrides=LARGE))

    def report(*_: Any) -> bool:
        tick(model.num_timesteps, model._n_updates)
        return True

    model.learn(10**8, report, log_interval=None)


def peer_score(seed: int) -> float:
    """Its last evaluation."""
    import gymnasium as gym

    config = load_config("pendulum", overrides={"seed": seed})
    model = peer(config).learn(config.train.total_steps)
    envs = gym.make_vec(config.env.id, config.eval.episodes, "sync")
    observations, returns, over = envs.reset(seed=1000 * (seed + 1))[0], 0.0, False
    while not over:  # Every episode lasts 200 steps.
        actions, _ = model.predict(model.env.normalize_obs(observations), deterministic=True)
        observations, rewards, _, truncated, _ = envs.step(actions)
        returns, over = returns + rewards, truncated.all()
    return float(np.mean(returns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=("speed", "scores"))
    work = parser.parse_args().work
    os.environ["OMP_NUM_THREADS"] = "1"
    if work == "speed":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        ours = partial(ticking_fit, preset="pendulum")
        plain, with_sigma = partial(ours, settings=LARGE | PLAIN), partial(ours, settings=LARGE)
        race({"Stable-Baselines3": ticking_peer, "SAC": plain, "V-SAC": with_sigma}, 1)
        return
    torch.set_num_threads(1)
    scores = [peer_score(seed) for seed in range(10)]
    low, high = stats.ttest_1samp(scores, 0).confidence_interval()
    print(*(f"{score:.0f}" for score in scores), sep=", ")
    print(f"Median {np.median(scores):.0f}, mean {np.mean(scores):.0f} ({low:.0f} to {high:.0f})")


if __name__ == "__main__":
    main()
