"""Trains `vdqn_cartpole` and three variants on seeds 0–4, and prints how they rose and ended.

Run again, the script goes on where it stopped.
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


def result(root: str, method: str, seed: int) -> str:
    overrides = {
        "seed": seed,
        "run": {"root": root, "name": f"{method}/{seed}", "label": method, "if_exists": "resume"},
        "wandb.mode": "disabled",
    }
    run = fit(load_config("vdqn_cartpole", overrides=overrides | METHODS[method]))
    lines = [json.loads(line) for line in (run.dir / "evaluations.jsonl").read_text().splitlines()]
    reached = [line["agent_steps"] for line in lines if line["return_mean"] >= TARGET]
    first = f"{reached[0] // 1000}K" if reached else "never"
    return f"{first} ({lines[-1]['return_mean']:.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", default="runs/cartpole")
    root = parser.parse_args().root
    print(f"The step of the first evaluation of {TARGET} (and the last evaluation), by seed")
    for method in METHODS:
        cells = [result(root, method, seed) for seed in range(5)]
        print("|", " | ".join([method, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
