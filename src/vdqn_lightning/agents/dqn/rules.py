"""From values to actions."""

import numpy as np

from vdqn_lightning.core.spec import Array


def upper_bound_actions(q: Array, sigma: Array | None, c: float) -> Array:
    """Eq. 10: Q and |σ|, [batch, actions], to actions [batch]."""
    bound = q if sigma is None else q + c * sigma
    return np.asarray(bound.argmax(-1))


def epsilon_greedy(action: int, epsilon: float, actions: int, rng: np.random.Generator) -> int:
    return int(rng.integers(actions)) if epsilon and rng.random() < epsilon else action
