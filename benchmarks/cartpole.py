"""Trains `vdqn_cartpole` and three variants on seeds 0–4, and prints their best evaluations.

A run ends early at 500, the highest score there is. Run again, the script goes on where it stopped.
"""

import argparse
import json

from vdqn_lightning import fit, load_config

TARGET = 475
WARM_UP = {"explore.epsilon_start": 1.0, "explore.epsilon_decay_steps": 10_000}
METHODS = {
    "V-DQN": {},
    "TD-DQN": {"loss.sigma": "td"},
    "DDQN": {"loss.sigma": "none", **WARM_UP, "explore.epsilon_end": 0.01},
    "V-DQN-warm-up": {**WARM_UP, "explore.prefill": "policy", "train.prefill_steps": 64},
}
STOP_AT_500 = {
    "class_path": "lightning.pytorch.callbacks:EarlyStopping",
    "init_args": {
        "monitor": "eval/return_mean",
        "mode": "max",
        "stopping_threshold": 499.99,
        "patience": 1000,
    },
}


def result(root: str, method: str, seed: int) -> str:
    overrides = {
        "seed": seed,
        "run": {"root": root, "name": f"{method}/{seed}", "label": method, "if_exists": "resume"},
        "wandb.mode": "disabled",
        "trainer.callbacks": [STOP_AT_500],
    }
    run = fit(load_config("vdqn_cartpole", overrides=overrides | METHODS[method]))
    lines = [json.loads(line) for line in (run.dir / "evaluations.jsonl").read_text().splitlines()]
    reached = [line["agent_steps"] for line in lines if line["return_mean"] >= TARGET]
    best = max(line["return_mean"] for line in lines)
    return f"{best:.0f}" + (f" ({reached[0] // 1000}K)" if reached else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", default="runs/cartpole")
    root = parser.parse_args().root
    print(f"Best evaluation (and the step of the first {TARGET}), by seed")
    for method in METHODS:
        cells = [result(root, method, seed) for seed in range(5)]
        print("|", " | ".join([method, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
