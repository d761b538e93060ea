"""Whether an environment's seed fixes its episode, or the episodes before it matter too."""

from typing import Any

import numpy as np

from vdqn_lightning.envs.environment import Environment

_TRIALS = 3
_TRIAL_STEPS = 50


def seed_fixes_episode(env: Environment) -> bool:
    """Unless that is known, it plays the start of one episode several times, and compares."""
    if env.simulator.traits.is_repeatable:
        return True
    first = _trial(env)
    return all(_trial(env) == first for _ in range(_TRIALS - 1))


def _trial(env: Environment) -> list[Any]:
    """What it shows and pays for a fixed seed and fixed actions, and what it has counted by then.

    A counter that has moved on may change an episode later than the trial reaches.
    """
    rng = np.random.default_rng(0)
    seen: list[Any] = [env.reset(0).tobytes()]
    for _ in range(_TRIAL_STEPS):
        step = env.step(env.random_action(rng))
        seen += [step.frame.tobytes(), step.score]
        if step.terminated or step.truncated:
            break
    return [*seen, env.simulator.counters()]
