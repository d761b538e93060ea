"""Whether the main job is right on this machine's GPU, and how long it takes there.

    make gpu-check

Without a GPU it does what a CPU can. The exit code is 1 if a check fails.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from laps import measure, ticking_fit
from lightning.pytorch.callbacks import LambdaCallback

from vdqn_lightning import fit, load_config

MAIN_JOB = load_config("vdqn_atari")
GPU_TESTS = ("tests/accel", "tests/training/test_gpu.py", "tests/training/test_cuda_graph.py")
BF16_TOLERANCE = 0.1  # Its rounding gives about 4% on a CPU, and a wrong gradient gives 100%.
SHORT = {"train.prefill_steps": 512, "train.total_steps": 1024, "replay.capacity": 2048}
SHORT |= {"eval.every_steps": 0, "log.every_steps": 128, "wandb.mode": "disabled"}
# Random actions, uniform replay and a rate near 0 give each variant the same weights and batches.
SAME_BATCHES = {"explore.epsilon_start": 1, "explore.epsilon_end": 1, "replay.alpha": 0}
SAME_BATCHES |= {"optim.lr": 1e-12, "train.total_steps": 768, "env.workers": 0}

Settings = dict[str, Any]


def variants(has_gpu: bool) -> dict[str, Settings]:
    """The first is the one whose gradients the others are compared with."""
    return {
        f"{engine}, {name}": {"trainer.cuda_graphs": engine == "graphs", "trainer.precision": bits}
        for engine in (("eager", "graphs") if has_gpu else ("eager",))
        for name, bits in (("float32", "32"), ("bf16", "bf16"))
    }


def short_run(root: str, name: str, settings: Settings, *callbacks: Any) -> dict[str, Any]:
    """Its last checkpoint."""
    place = {"run.root": root, "run.name": name, "run.if_exists": "resume"}
    run = fit(load_config("vdqn_atari", overrides=SHORT | place | settings), callbacks=callbacks)
    return torch.load(run.dir / "checkpoints/last.ckpt", "cpu", weights_only=True)


def gradient(root: str, name: str, settings: Settings) -> torch.Tensor:
    """Adam's first moments, which are a running mean of the gradients."""
    (optimizer,) = short_run(root, name, SAME_BATCHES | settings)["optimizer_states"]
    return torch.cat([state["exp_avg"].flatten() for state in optimizer["state"].values()])


def resumes_exactly(root: str) -> bool:
    def stop_halfway(trainer: Any, module: Any, *_: Any) -> None:
        if module.clock.steps >= 768:
            signal.raise_signal(signal.SIGTERM)

    unbroken = short_run(root, "unbroken", {})["state_dict"]
    with suppress(SystemExit):
        short_run(root, "stopped", {}, LambdaCallback(on_train_batch_end=stop_halfway))
        return False
    resumed = short_run(root, "stopped", {})["state_dict"]
    return all(weight.equal(resumed[name]) for name, weight in unbroken.items())


def evaluation_rate(root: str, environments: int) -> float:
    """Counted steps a second, in the second of two evaluations, when the workers are running."""
    marks, steps = [], 1000 * environments
    note = LambdaCallback(
        on_validation_start=lambda *_: marks.append(time.perf_counter()),
        on_validation_end=lambda *_: marks.append(time.perf_counter()),
    )
    # Every episode is then cut at the limit, so the number of steps that count is known.
    settings = {"eval.every_steps": 512, "eval.max_episode_steps": 500, "eval.steps": steps}
    short_run(root, "evaluated", settings | {"eval.env_count": environments}, note)
    return steps / (marks[-1] - marks[-2])


def checks(has_gpu: bool) -> tuple[bool, dict[str, float], float]:
    """Whether a resume is exact, each variant's error in the gradient, and evaluation's rate."""
    with tempfile.TemporaryDirectory() as root:
        found = {name: gradient(root, name, s) for name, s in variants(has_gpu).items()}
        plain = found["eager, float32"]
        errors = {name: float((g - plain).norm() / plain.norm()) for name, g in found.items()}
        return resumes_exactly(root), errors, evaluation_rate(root, 16 if has_gpu else 8)


def hours(training: float, evaluating: float) -> float:
    steps = MAIN_JOB.train.total_steps
    evaluated = steps // MAIN_JOB.eval.every_steps * MAIN_JOB.eval.steps
    return (steps / training + evaluated / evaluating) / 3600


def verdict(passed: bool) -> str:
    return "passed" if passed else "FAILED"


def main() -> int:
    """The runs' own messages go to stderr, and the answer to stdout."""
    os.chdir(Path(__file__).parents[1])
    has_gpu = torch.cuda.is_available()
    pytest = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "-n", "auto", "--maxprocesses=6"]
    tests_pass = not has_gpu or subprocess.call([*pytest, *GPU_TESTS]) == 0
    # In a process of their own, so that nothing of them is left to slow the timing.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        is_exact, errors, evaluating = pool.submit(checks, has_gpu).result()
    device = torch.cuda.get_device_name() if has_gpu else "no GPU"
    print(f"\nThe main job with {device}, {os.cpu_count()} cores and torch {torch.__version__}")
    print(f"GPU tests: {verdict(tests_pass) if has_gpu else 'not run'}")
    print(f"A stopped and resumed run equals an unbroken one: {verdict(is_exact)}")
    print(f"Evaluation: {evaluating:,.0f} steps a second\n", flush=True)

    train = partial(ticking_fit, presets=["vdqn_atari"])
    brief = {"train.prefill_steps": 512}
    trainings = {name: partial(train, settings=brief | s) for name, s in variants(has_gpu).items()}
    rates = measure(trainings, seconds=1, steps_an_update=4, rounds=5)
    print("| engine | error in the gradient | steps a second | hours for 200M frames |")
    print("|---|---|---|---|")
    is_right = {}
    for name, (low, rate, high) in rates.items():
        # Graphs run the kernels of the eager update, so they must give its very bits.
        is_right[name] = errors[name] == errors[name.replace("graphs", "eager")] < BF16_TOLERANCE
        print(
            f"| {name} | {errors[name]:.1%}, {verdict(is_right[name])} "
            f"| {rate:,.0f} ({low:,.0f}–{high:,.0f}) | {hours(rate, evaluating):,.1f} |"
        )
    return 0 if tests_pass and is_exact and all(is_right.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
