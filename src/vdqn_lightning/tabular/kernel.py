"""The compiled loops of training and evaluation. They release the GIL, so threads scale.

`table` is [cells, 2, actions]: a cell's Q values lie beside its σ values in memory.
Numba's disk cache stays off: it misses changes to the functions of other files that these call.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

from vdqn_lightning.tabular.cartpole import ACTIONS, Grid, cell, failed, reset, step
from vdqn_lightning.tabular.variance import update

Q, SIGMA = 0, 1
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class Rules(NamedTuple):
    grid: Grid
    max_episode_steps: int
    time_limit_is_terminal: bool
    alpha: float
    gamma: float
    c: float


@njit(nogil=True)
def train(table: Floats, rules: Rules, epsilons: Floats, rng: Generator) -> tuple[Ints, Floats]:
    """Play one episode of Q-learning for each of `epsilons`.

    Gives each step's state-action pair (cell × actions + action) and its return G.
    """
    pairs = np.empty(len(epsilons) * rules.max_episode_steps, dtype=np.int64)
    targets, steps = np.empty(len(pairs)), 0
    for epsilon in epsilons:
        state = reset(rng)
        here = cell(state, rules.grid)
        for age in range(1, rules.max_episode_steps + 1):
            action = _act(table, here, rules.c, epsilon, rng)
            state = step(state, action)
            there = cell(state, rules.grid)
            over = failed(state)
            target = 1.0
            if not (over or (age == rules.max_episode_steps and rules.time_limit_is_terminal)):
                best = max(table[there, Q, 0], table[there, Q, 1], table[there, Q, 2])
                target += rules.gamma * best
            table[here, Q, action], table[here, SIGMA, action] = update(
                table[here, Q, action], table[here, SIGMA, action], target, rules.alpha
            )
            pairs[steps], targets[steps] = here * ACTIONS + action, target
            steps += 1
            if over:
                break
            here = there
    return pairs[:steps], targets[:steps]


@njit(nogil=True)
def evaluate(table: Floats, rules: Rules, episodes: int, epsilon: float, rng: Generator) -> float:
    """The mean return of acting by Q alone, with no learning."""
    steps = 0
    for _ in range(episodes):
        state = reset(rng)
        for _ in range(rules.max_episode_steps):
            state = step(state, _act(table, cell(state, rules.grid), 0.0, epsilon, rng))
            steps += 1
            if failed(state):
                break
    return steps / episodes


@njit(inline="always")
def _act(table: Floats, here: int, c: float, epsilon: float, rng: Generator) -> int:
    """Eq. 5, ε-greedily, with ties broken at random."""
    if epsilon > 0 and rng.random() < epsilon:
        return int(rng.random() * ACTIONS)
    left = table[here, Q, 0] + c * table[here, SIGMA, 0]
    right = table[here, Q, 1] + c * table[here, SIGMA, 1]
    nothing = table[here, Q, 2] + c * table[here, SIGMA, 2]
    best = max(left, right, nothing)
    # Counting, where branches would be mispredicted on most steps.
    up_to_left = int(left == best)
    up_to_right = up_to_left + int(right == best)
    ties = up_to_right + int(nothing == best)
    rank = int(rng.random() * ties) if ties > 1 else 0
    return int(rank >= up_to_left) + int(rank >= up_to_right)
