"""How much sooner an evaluation of Pong ends when its episodes are played in a batch.

All rows count the same episodes, so steps played in vain past the budget are charged to them.
"""

import argparse
import time
from contextlib import ExitStack, closing

from vdqn_lightning import VDQNModule, load_config
from vdqn_lightning.agent.policy import Policy
from vdqn_lightning.envs.factory import evaluation_env
from vdqn_lightning.rollout.evaluation import play_evaluation


def steps_per_second(steps: int, envs: int, workers: bool) -> float:
    overrides = {"eval.steps": steps, "env.atari.workers": workers}
    config = load_config("vdqn_atari", overrides=overrides)
    network = VDQNModule(config).online
    network.set_precision("auto")
    start = time.perf_counter()
    with ExitStack() as stack:
        seats = [stack.enter_context(closing(evaluation_env(config))) for _ in range(envs)]
        scores = play_evaluation(Policy(network), seats, config.eval, seed=0, evaluation=1)
    return sum(scores.lengths) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    # The shortest evaluation for which a run chooses eight environments.
    parser.add_argument("--steps", type=int, default=80_000)
    steps = parser.parse_args().steps
    print("| environments | workers | steps/s | × one |")
    alone = None
    for envs, workers in ((1, False), (8, False), (8, True)):
        rate = steps_per_second(steps, envs, workers)
        alone = alone or rate
        print(f"| {envs} | {'yes' if workers else 'no'} | {rate:.0f} | {rate / alone:.2f} |")


if __name__ == "__main__":
    main()
