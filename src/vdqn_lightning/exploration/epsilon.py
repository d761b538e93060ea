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


class HeldActions:
    """εz-greedy (Dabney et al., 2021): a random action lasts n steps, with chance ∝ 1 / n²."""

    MAX_STEPS = 10_000

    def __init__(self, environments: int) -> None:
        self.state = np.zeros((environments, 2), np.int64)  # the action, and its steps left

    def release(self, environment: int) -> None:
        self.state[environment] = 0

    def __call__(
        self,
        best: Array,
        epsilon: float,
        actions: int,
        allowed: Array | None,
        rngs: Sequence[np.random.Generator],
    ) -> Array:
        """As `epsilon_greedy`. An action that is no longer allowed is let go."""
        held, left = self.state.T
        for row, rng in enumerate(rngs):
            own = None if allowed is None else allowed[row]
            if own is not None and not own[held[row]]:
                left[row] = 0
            if not left[row] and rng.random() < epsilon:
                self.state[row] = random_action(actions, own, rng), min(rng.zipf(2), self.MAX_STEPS)
        taken = np.where(left > 0, held, best)
        left -= left > 0
        return taken
