"""Small networks on one core, beside Stable-Baselines3, Rejax and vdqn's last release.

    make peers && .venv-peers/bin/python benchmarks/small.py {cartpole,seeds,minatar,counts}

MinAtar has 16 environments and the others 8. All have batches of 64 and an update every 8 steps.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import laps
import psutil
import yaml
from contestants import ROOT, released, ticking_fit

SEEDS, STEPS_A_SEED = 16, 24_000
ENDLESS = {
    "train.prefill_steps": 1000,
    "train.total_steps": 10**8,
    "eval.every_steps": 0,
    "checkpoint.every_steps": 0,
    "log.every_steps": 10_000,
    "trainer.accelerator": "cpu",
}
CARTPOLE = ENDLESS | {
    "env.id": "CartPole-v1",
    "env.count": 8,
    "network.mlp_units": [64],
    "network.hidden_units": 64,
    "loss.kind": "huber",
    "replay.capacity": 100_000,
    "optim.lr": 1e-4,
    "train.update_every_steps": 8,
    "train.batch_size": 64,
    "train.target_sync_every_steps": 256,
}
MINATAR = CARTPOLE | {"env.id": "MinAtar/Breakout-v0", "env.count": 16}
MINATAR |= {"network.torso": "small_conv", "network.hidden_units": 128}
DEEP_SEA = ENDLESS | {"env.kwargs": {"size": 40}}
NO_COUNTS = {"explore.count_bonus": 0, "explore.bonus": "exact", "replay.bonus_weight": 0}


def stable_baselines3(tick: laps.Tick) -> None:
    """Its defaults have two layers of 64 units, one stream and uniform replay."""
    from stable_baselines3 import DQN
    from stable_baselines3.common.env_util import make_vec_env

    def report(*_: Any) -> bool:
        if model.num_timesteps > 2000:
            tick(model.num_timesteps, model._n_updates)
        return True

    sizes = {"buffer_size": 100_000, "learning_starts": 1000, "batch_size": 64}
    periods = {"train_freq": 1, "target_update_interval": 256}
    model = DQN("MlpPolicy", make_vec_env("CartPole-v1", 8), device="cpu", **sizes, **periods)
    model.learn(10**8, report, log_interval=None)


def race(trainings: dict[str, laps.Training], steps_an_update: int = 8) -> None:
    """Each beside the first."""
    rates = laps.step_rates(list(trainings.values()), seconds=1, steps_an_update=steps_an_update)
    for name, own in zip(trainings, rates, strict=True):
        low, rate, high = statistics.quantiles(own)
        ratio = rate / statistics.median(rates[0])
        print(f"| {name} | {rate:,.0f} ({low:,.0f}–{high:,.0f}) | {ratio:.2f} |")


def suite() -> tuple[float, float]:
    """Steps a second of the whole command, and the peak memory of all its processes in GB."""
    with tempfile.TemporaryDirectory() as folder:
        file, settings = Path(folder, "suite.yaml"), CARTPOLE | {"train.total_steps": STEPS_A_SEED}
        runs = {"games": ["CartPole-v1"], "methods": {"V-DQN": "vdqn"}}
        runs |= {"seeds": list(range(SEEDS)), "run.root": folder, "wandb.mode": "disabled"}
        del settings["env.id"]
        file.write_text(yaml.safe_dump(runs | settings))
        start, peak = time.perf_counter(), 0
        command = psutil.Popen([sys.executable, "-m", "vdqn_lightning", "suite", "--config", file])
        while command.poll() is None:
            processes = [command, *command.children(recursive=True)]
            sizes = [process.as_dict(["memory_info"])["memory_info"] for process in processes]
            peak = max(peak, sum(size.rss for size in sizes if size))
            time.sleep(0.5)
        assert command.returncode == 0
        return SEEDS * STEPS_A_SEED / (time.perf_counter() - start), peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=("cartpole", "seeds", "minatar", "counts"))
    parser.add_argument("--rejax_python", default=ROOT / ".venv-rejax/bin/python")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OMP_NUM_THREADS"] = "1"
    job = MINATAR if options.work == "minatar" else CARTPOLE
    ours = partial(ticking_fit, preset=[], settings=job)
    releases = {"vdqn 0.2.0": partial(released, training=ours), "vdqn": ours}
    if options.work == "cartpole":
        race({"Stable-Baselines3": stable_baselines3, **releases})
    elif options.work == "minatar":
        race(releases)
    elif options.work == "counts":
        counted = partial(ticking_fit, preset="vdqn_deep_sea", settings=DEEP_SEA)
        race({"without": partial(counted, settings=DEEP_SEA | NO_COUNTS), "with counts": counted})
    else:
        script = [options.rejax_python, ROOT / "benchmarks/rejax_seeds.py"]
        theirs = float(subprocess.check_output([*script, str(SEEDS), str(STEPS_A_SEED // 4)]))
        rate, gigabytes = suite()
        print(
            f"| Rejax | {theirs:,.0f} | 1.00 |\n| vdqn suite | {rate:,.0f} | {rate / theirs:.2f} |"
        )
        print(f"Peak memory of the suite: {gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
