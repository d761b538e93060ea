"""What the TD error adds to novelty, on a bandit whose best arm alone is noisy.

For each assumed error, `explore.count_bonus`, it prints the mean pay of all training steps, without
the noise, and of the last greedy policy. The best arm pays 1, and the others 0.7 down to 0.4.
"""

import json
import tempfile

import gymnasium as gym
import numpy as np
import pandas as pd

from vdqn_lightning import fit, load_config

CONTEXTS, PAYS, NOISE, SEEDS = 10, (1.0, 0.7, 0.6, 0.5, 0.4), 2.0, range(10)


class Bandit(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(CONTEXTS), gym.spaces.Discrete(len(PAYS))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.context = int(self.np_random.integers(CONTEXTS))
        return self.context, {}

    def step(self, action: int) -> tuple:
        pay = PAYS[(action + self.context) % len(PAYS)]
        noise = NOISE * self.np_random.normal() * (pay == max(PAYS))
        return self.context, pay + noise, True, False, {"pay": pay}


def pays(method: str, assumed: float, seed: int) -> tuple[float, float]:
    settings = {"seed": seed, "wandb.mode": "disabled", "log.info_keys": ["pay"]}
    settings |= {"explore.count_bonus": assumed, "explore.bonus": "exact"}
    settings |= {"train.total_steps": 9000, "eval.every_steps": 9000, "eval.episodes": 200}
    with tempfile.TemporaryDirectory() as root:
        config = load_config("sparse", method, overrides=settings | {"run.root": root})
        text = (fit(config, env=Bandit).dir / "metrics.jsonl").read_text()
    lines = list(map(json.loads, text.splitlines()))
    return np.mean([line["train/pay"] for line in lines]), lines[-1]["eval/pay"]


if __name__ == "__main__":
    rows = [
        (assumed, method, *pays(method, assumed, seed))
        for assumed in (1.0, 0.3, 0.1)
        for method in ("standard_error", "novelty")
        for seed in SEEDS
    ]
    runs = pd.DataFrame(rows, columns=["assumed", "method", "training", "greedy"])
    print(runs.groupby(["assumed", "method"]).agg(["mean", "sem"]).round(3))
