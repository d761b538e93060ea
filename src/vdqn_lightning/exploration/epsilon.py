"""Random actions. `allowed` is an action mask, or None where all actions are allowed."""

from collections.abc import Sequence

import numpy as np

from vdqn_lightning.core.spec import Array


def random_action(actions: int, allowed: Array | None, rng: np.random.Generator) -> int:
    return int(rng.integers(actions) if allowed is None else rng.choice(np.flatnonzero(allowed)))


def epsilon_greedy(
    best: Array,
    epsilon: float,
    actions: int,
    allowed: Array | None,
    rngs: Sequence[np.random.Generator],
) -> Array:
    """Replace each of `best` [batch] by a random action with chance ε, drawn by its own `rngs`."""
    if not epsilon:
        return best
    taken = best.copy()
    for row, rng in enumerate(rngs):
        if rng.random() < epsilon:
            taken[row] = random_action(actions, None if allowed is None else allowed[row], rng)
    return taken
