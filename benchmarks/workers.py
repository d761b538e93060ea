"""What `env.workers` gains on an environment whose step takes 5 ms: eight copies against one.

Each row is a training, with one update for every eight steps.
"""

import time
from functools import partial

from gymnasium.envs.classic_control import CartPoleEnv
from laps import compare, ticking_fit

STEP_SECONDS = 0.005
STEPS_AN_UPDATE = 8
ROWS = ((1, 0), (8, 0), (8, 8))  # env.count and env.workers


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
    for waits in (False, True):
        settings = {
            "env.id": "workers:SlowCartPole",
            "env.kwargs": {"waits": waits},
            "train.prefill_steps": 64,
            "train.update_every_steps": STEPS_AN_UPDATE,
            "trainer.accelerator": "cpu",
        }
        print("A step waits." if waits else "A step computes.")
        trainings = {
            f"env.count {count}, env.workers {workers}": partial(
                ticking_fit,
                presets=["cartpole"],
                settings=settings | {"env.count": count, "env.workers": workers},
            )
            for count, workers in ROWS
        }
        compare(trainings, 0.5, STEPS_AN_UPDATE)


if __name__ == "__main__":
    main()
