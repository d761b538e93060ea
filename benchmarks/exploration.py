"""On how many seeds a method solves a task, by the last evaluation of its greedy policy.

    python benchmarks/exploration.py mountain_car key_door_1 --method standard_error --seeds 10

Run again, the script goes on where it was.
"""

import argparse
import json
from typing import Any, NamedTuple

from vdqn_lightning import fit, load_config


class Task(NamedTuple):
    settings: dict[str, Any]
    preset: str = "sparse"
    metric: str = "eval/success_rate"
    solved_at: float = 0.9


def noisy_deep_sea(factor: float) -> Task:
    wrapper = {"class_path": "tasks.Scaled", "init_args": {"factor": factor}}
    return Task({"env.kwargs": {"stochastic": True}, "env.wrappers": [wrapper] * (factor != 1)})


def key_door(noise: float) -> Task:
    settings = {"env.id": "tasks:KeyDoor-v0", "env.kwargs": {"noise": noise}}
    return Task(settings | {"train.total_steps": 50_000})


def classic(preset: str, env: str, solved_at: float) -> Task:
    return Task({"env.id": env}, preset, "eval/return_mean", solved_at)


DOOR_KEY = {"env.id": "MiniGrid-DoorKey-8x8-v0", "env.channels": "last"}
DOOR_KEY |= {"env.wrappers": load_config("minigrid").env.wrappers}
TASKS = {
    "noisy_deep_sea": noisy_deep_sea(1),
    "noisy_deep_sea_x100": noisy_deep_sea(100),
    "noisy_deep_sea_x0.01": noisy_deep_sea(0.01),
    "key_door_0.3": key_door(0.3),
    "key_door_1": key_door(1.0),
    "mountain_car": classic("sparse", "MountainCar-v0", -115),
    "cartpole": classic("cartpole", "CartPole-v1", 475),
    "acrobot": classic("acrobot", "Acrobot-v1", -100),
    "deep_sea_pixels": Task({"train.total_steps": 25_000}, "sparse_pixels"),
    "door_key_8x8": Task(DOOR_KEY, "sparse_pixels", "eval/return_mean", 0.8),
}


def last_evaluation(root: str, name: str, method: str, seed: int) -> float:
    task = TASKS[name]
    folder = {"root": root, "name": f"{name}/{method}/{seed}", "if_exists": "resume"}
    settings = {"seed": seed, "run": folder, "wandb.mode": "disabled"}
    settings |= {"eval.every_steps": 25_000, "checkpoint.save_replay": False}
    run = fit(load_config([task.preset, method], overrides=task.settings | settings))
    lines = map(json.loads, (run.dir / "metrics.jsonl").read_text().splitlines())
    return [line[task.metric] for line in lines if task.metric in line][-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--method", default="standard_error", help="An overlay.")
    parser.add_argument("--seeds", type=int, default=5, help="How many, from 0 on.")
    parser.add_argument("--root", default="runs/exploration")
    options = parser.parse_args()
    for name in options.tasks:
        seeds = range(options.seeds)
        values = [last_evaluation(options.root, name, options.method, seed) for seed in seeds]
        solved = sum(value >= TASKS[name].solved_at for value in values)
        by_seed = ", ".join(f"{value:.3g}" for value in values)
        print(f"| {name} | {options.method} | {solved} of {len(values)} | {by_seed} |", flush=True)


if __name__ == "__main__":
    main()
