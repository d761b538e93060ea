"""Kills a run with SIGKILL at 50 seeded moments, resumes it, and compares it with an unbroken one.

Half of the kills come after a random share of the run's duration. The others come just before a
random one of its file operations, which puts them inside saves. Each process is forked from this
one, which has loaded torch already.
"""

import argparse
import collections
import contextlib
import itertools
import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

import torch
import torch._dynamo  # the optimizer would load it in every child

from vdqn_lightning import fit, load_config

SETTINGS = {
    "env.id": "CartPole-v1",
    "env.count": 2,
    "network.mlp_units": [32],
    "network.hidden_units": 32,
    "loss.n_step": 3,
    "replay.capacity": 200,
    "optim.lr": 1e-3,
    "train.total_steps": 400,
    "train.prefill_steps": 80,
    "train.target_sync_every_steps": 50,
    "eval.every_steps": 100,
    "eval.steps": 100,
    "checkpoint.every_steps": 70,
    "log.every_steps": 30,
    "run.if_exists": "resume",
    "wandb.mode": "disabled",
    "trainer.accelerator": "cpu",
}
FILE_EVENTS = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir"}
FORK = multiprocessing.get_context("fork")
OPERATIONS = FORK.RawValue("i")  # how many the latest child made


def train(folder: Path, kill_at_operation: int) -> None:
    count = itertools.count(1)

    def watch(event: str, arguments: tuple[object, ...]) -> None:
        # shutil.rmtree removes files by their bare names.
        if event in FILE_EVENTS and (event != "open" or str(folder) in str(arguments[0])):
            OPERATIONS.value = next(count)
            if OPERATIONS.value == kill_at_operation:
                os.kill(os.getpid(), signal.SIGKILL)

    config = load_config(
        overrides=SETTINGS | {"run.root": str(folder.parent), "run.name": folder.name}
    )
    sys.addaudithook(watch)
    with open(os.devnull, "w") as null, contextlib.redirect_stderr(null):  # noqa: PTH123
        fit(config)


def run(folder: Path, kill_at_operation: int = 0, kill_after_seconds: float = 600) -> int | None:
    process = FORK.Process(target=train, args=(folder, kill_at_operation))
    process.start()
    process.join(kill_after_seconds)
    process.kill()
    process.join()
    return process.exitcode


def outcome(folder: Path) -> list[object]:
    """The bytes of both checkpoints' weights, the evaluations, and the metrics but for timings."""
    weights = [
        tensor.numpy().tobytes()
        for name in ("last.ckpt", "best.ckpt")
        for tensor in torch.load(folder / "checkpoints" / name)["state_dict"].values()
    ]
    metrics = [
        {name: value for name, value in json.loads(line).items() if not name.startswith("time/")}
        for line in (folder / "metrics.jsonl").read_text().splitlines()
    ]
    files = sorted(path.relative_to(folder) for path in folder.rglob("*"))
    return [weights, (folder / "evaluations.jsonl").read_text(), metrics, files]


def phase(folder: Path) -> str:
    states = len(list(folder.glob("checkpoints/resume-*")))
    saved = (folder / "checkpoints" / "last.ckpt").exists()
    if states > saved or any(folder.rglob("*.partial")):
        return "in mid-save"
    return "between saves" if saved else "before the first save"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    generator = random.Random(options.seed)
    phases: collections.Counter[str] = collections.Counter()
    equal = 0
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        if run(Path(scratch, "unbroken")):
            return 1
        seconds, operations = time.perf_counter() - start, OPERATIONS.value
        expected = outcome(Path(scratch, "unbroken"))
        for trial in itertools.count():
            if phases.total() == options.kills:
                break
            folder = Path(scratch, str(trial))
            if phases.total() % 2:
                code = run(folder, kill_after_seconds=generator.uniform(0, seconds))
            else:
                code = run(folder, kill_at_operation=generator.randint(1, operations))
            if code == 0:
                continue  # it finished before its kill came
            phases[phase(folder)] += 1
            if code == -signal.SIGKILL and run(folder) == 0 and outcome(folder) == expected:
                equal += 1
            else:
                print(f"Trial {trial} failed to resume, or ended differently.")
    print(f"{equal} of {options.kills} killed runs equal the unbroken one, bit for bit")
    print("  killed " + ", ".join(f"{name}: {count}" for name, count in phases.most_common()))
    return int(equal < options.kills)


if __name__ == "__main__":
    sys.exit(main())
