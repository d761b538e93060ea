"""CartPole with three actions, compiled, and the grid that makes its states discrete.

The physics and its constants are those of Gymnasium's CartPole-v1. Every step pays 1.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from vdqn_lightning.tabular.config import CartPoleConfig

State = tuple[float, float, float, float]  # position, velocity, angle, angular velocity

FORCES_NEWTONS = (-10.0, 10.0, 0.0)  # by action: left, right, nothing
ACTIONS = len(FORCES_NEWTONS)
GRAVITY = 9.8
POLE_KG = 0.1
TOTAL_KG = 1.1
HALF_POLE_METRES = 0.5
STEP_SECONDS = 0.02
MAX_POSITION_METRES = 2.4
MAX_ANGLE_RADIANS = math.radians(12)


class Grid(NamedTuple):
    """Each field has one entry for each of a state's four numbers."""

    bins: tuple[int, ...]
    bounds: tuple[float, ...]
    bins_per_unit: tuple[float, ...]

    @classmethod
    def of(cls, env: CartPoleConfig) -> Self:
        density = (bins / (2 * bound) for bins, bound in zip(env.bins, env.bounds, strict=True))
        return cls(env.bins, env.bounds, tuple(density))


@njit(inline="always")
def cell(state: State, grid: Grid) -> int:
    """The row-major number of the grid's cell that holds `state`, or lies nearest to it."""
    number = 0
    for axis in range(4):
        interval = int((state[axis] + grid.bounds[axis]) * grid.bins_per_unit[axis])
        number = number * grid.bins[axis] + min(max(interval, 0), grid.bins[axis] - 1)
    return number


@njit
def reset(rng: np.random.Generator) -> State:
    return (
        rng.uniform(-0.05, 0.05),
        rng.uniform(-0.05, 0.05),
        rng.uniform(-0.05, 0.05),
        rng.uniform(-0.05, 0.05),
    )


@njit(error_model="numpy")
def step(state: State, action: int) -> State:
    """One Euler step from a state that has not `failed`."""
    position, velocity, angle, spin = state
    sin, cos = _sin_cos(angle)
    push = (FORCES_NEWTONS[action] + POLE_KG * HALF_POLE_METRES * spin**2 * sin) * (1 / TOTAL_KG)
    # A reciprocal, so that the slow division need not wait for the action.
    per_inertia = 1 / (HALF_POLE_METRES * (4 / 3 - POLE_KG / TOTAL_KG * cos**2))
    spin_gain = (GRAVITY * sin - cos * push) * per_inertia
    velocity_gain = push - POLE_KG * HALF_POLE_METRES / TOTAL_KG * cos * spin_gain
    return (
        position + STEP_SECONDS * velocity,
        velocity + STEP_SECONDS * velocity_gain,
        angle + STEP_SECONDS * spin,
        spin + STEP_SECONDS * spin_gain,
    )


@njit
def failed(state: State) -> bool:
    return abs(state[0]) > MAX_POSITION_METRES or abs(state[2]) > MAX_ANGLE_RADIANS


@njit
def _sin_cos(angle: float) -> tuple[float, float]:
    """Taylor series, exact to rounding within ±12°.

    They are faster than the C library's functions, whose last bit also differs between systems.
    """
    x = angle * angle
    sin = -1 / 6 + x * (1 / 120 + x * (-1 / 5040 + x * (1 / 362_880 + x * (-1 / 39_916_800))))
    cos = -1 / 2 + x * (1 / 24 + x * (-1 / 720 + x * (1 / 40_320 + x * (-1 / 3_628_800))))
    return angle + angle * x * sin, 1 + x * cos
