"""Small networks on one core, beside Stable-Baselines3, Rejax and vdqn at 9e739b5.

    make peers && .venv-peers/bin/python benchmarks/small.py {cartpole,seeds,minatar}

CartPole has 8 environments and MinAtar 16. Both have batches of 64 and an update every 8 steps.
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
from contestants import ticking_fit

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "9e739b5"
SEEDS, STEPS_A_SEED = 16, 24_000
CARTPOLE = {
    "optim.lr": 1e-4,
    "train.prefill_steps": 1000,
    "train.total_steps": 10**8,
    "eval.every_steps": 0,
    "checkpoint.every_steps": 0,
    "log.every_steps": 10_000,
    "trainer.accelerator": "cpu",
}
MINATAR = CARTPOLE | {"env.id": "MinAtar/Breakout-v0", "env.count": 16, "network.hidden_units": 128}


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


def first_release(tick: laps.Tick, settings: dict[str, Any]) -> None:
    import minatar.gym

    minatar.gym.register_envs()
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", FIRST_RELEASE])
        subprocess.run(["tar", "-xC", folder], input=archive, check=True)
        sys.path.insert(0, f"{folder}/src")
        ticking_fit(tick, "vdqn_cartpole", settings)


def small_conv(shape: tuple[int, ...]) -> Any:
    """The torso `small_conv`, for the release that lacks it."""
    from torch import nn

    return nn.Sequential(nn.Conv2d(shape[0], 16, 3), nn.ReLU())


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
        runs = {"games": ["CartPole-v1"], "methods": {"V-DQN": "vdqn_cartpole"}}
        runs |= {"seeds": list(range(SEEDS)), "run.root": folder, "wandb.mode": "disabled"}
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
    parser.add_argument("work", choices=("cartpole", "seeds", "minatar"))
    parser.add_argument("--rejax_python", default=ROOT / ".venv-rejax/bin/python")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OMP_NUM_THREADS"] = "1"
    ours = partial(ticking_fit, preset="vdqn_cartpole")
    if options.work == "cartpole":
        old, new = partial(first_release, settings=CARTPOLE), partial(ours, settings=CARTPOLE)
        race({"Stable-Baselines3": stable_baselines3, "vdqn at 9e739b5": old, "vdqn": new})
    elif options.work == "minatar":
        old = partial(first_release, settings=MINATAR | {"network.torso": "small:small_conv"})
        new = partial(ours, settings=MINATAR | {"network.torso": "small_conv"})
        race({"vdqn at 9e739b5": old, "vdqn": new})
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
