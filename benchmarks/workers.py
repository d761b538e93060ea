"""What `env.workers` gains on an environment whose step takes 5 ms: eight copies against one.

Each row is a training, with one update for every eight steps.
"""

import os
import statistics
import time
from functools import partial

from gymnasium.envs.classic_control import CartPoleEnv

STEP_SECONDS = 0.005
STEPS_AN_UPDATE = 8
ROWS = ((1, 0), (8, 0), (8, None), (8, 2), (8, 8))  # env.count and env.workers


class SlowCartPole(CartPoleEnv):
    def __init__(self, waits: bool) -> None:
        super().__init__()
        self.waits = waits

    def step(self, action: int) -> tuple:
        if self.waits:
            time.sleep(STEP_SECONDS)
        else:  # by the processor's time, so that sharing a core cannot hide the work
            end = time.thread_time() + STEP_SECONDS
            while time.thread_time() < end:
                pass
        return super().step(action)


def main() -> None:
    from contestants import ticking_fit  # Each worker imports this file, and needs no torch.
    from laps import step_rates

    os.environ.pop("OMP_NUM_THREADS", None)  # which would limit the cores that null may use
    print("| a step | environments | `env.workers` | steps per second | × one |")
    for waits in (False, True):
        settings = {
            "env.id": "workers:SlowCartPole",
            "env.kwargs": {"waits": waits},
            "train.prefill_steps": 64,
            "train.update_every_steps": STEPS_AN_UPDATE,
            "eval.every_steps": 0,
            "trainer.accelerator": "cpu",
        }
        rows = [settings | {"env.count": count, "env.workers": workers} for count, workers in ROWS]
        trainings = [partial(ticking_fit, preset="cartpole", settings=row) for row in rows]
        rates = list(map(statistics.median, step_rates(trainings, 0.5, STEPS_AN_UPDATE)))
        for (count, workers), rate in zip(ROWS, rates, strict=True):
            kind, chosen = "waits" if waits else "computes", "null" if workers is None else workers
            print(f"| {kind} | {count} | {chosen} | {rate:.0f} | {rate / rates[0]:.2f} |")


if __name__ == "__main__":
    main()
