"""Deep Sea, the test of deep exploration in bsuite (Osband et al., 2020)."""

from typing import Any

import gymnasium as gym
import numpy as np

from vdqn_lightning.core.spec import Array

MAX_SIZE = 200
_CELL_PIXELS = 3


class DeepSea(gym.Env[Array, int]):
    """A diver sinks through a size × size grid from its top left, moving left or right each step.

    Only moving right at every step pays. Which action means right differs from cell to cell, fixed
    by `mapping_seed`. docs/reference/environments.md has the rules of both forms.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012 - Gymnasium's form

    def __init__(
        self,
        size: int = 20,
        mapping_seed: int = 42,
        render_mode: str | None = None,
        stochastic: bool = False,
    ) -> None:
        size = _whole("size", size, 1, MAX_SIZE)
        # Not None: training, evaluation and a resume must all meet the same mapping.
        mapping_seed = _whole("mapping_seed", mapping_seed, 0, 2**32 - 1)
        if stochastic not in (True, False):
            raise ValueError("stochastic must be true or false")
        self.observation_space = gym.spaces.Box(0, 1, (size * size,), np.float32)
        self.action_space: gym.Space[Any] = gym.spaces.Discrete(2)
        self.render_mode = render_mode
        self._size, self._stochastic = size, stochastic
        self._right = np.random.default_rng(mapping_seed).integers(2, size=(size, size))
        self._row = self._column = 0
        self._gave_up = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._row = self._column = 0
        self._gave_up = False
        return self._observation(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        goes_right = bool(action == self._right[self._row, self._column])
        found = goes_right and self._column == self._size - 1
        reward = found - goes_right * 0.01 / self._size
        move = 1 if goes_right else -1
        if self._stochastic:
            if self._row == self._size - 1 and self._column in (0, self._size - 1):
                reward += self.np_random.standard_normal()
            if goes_right and self.np_random.random() < 1 / self._size:
                move = 0
        self._gave_up |= not goes_right and self._row == self._column
        self._column = min(max(self._column + move, 0), self._size - 1)
        self._row += 1
        over = self._row == self._size
        info = {"is_success": not self._gave_up} if over else {}
        return self._observation(), reward, over, False, info

    def _observation(self) -> Array:
        return self._grid().ravel()

    def _grid(self) -> Array:
        grid = np.zeros((self._size, self._size), np.float32)
        if self._row < self._size:
            grid[self._row, self._column] = 1
        return grid

    def render(self) -> Any:
        return np.kron(self._grid()[..., None], np.full((8, 8, 3), 255)).astype(np.uint8)

    def state_dict(self) -> dict[str, int]:
        return {"row": self._row, "column": self._column, "gave_up": self._gave_up}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self._row, self._column = state["row"], state["column"]
        self._gave_up = bool(state["gave_up"])


class DeepSeaPixels(DeepSea):
    """A gray picture of it, whose brightness flickers so that observations seldom repeat."""

    def __init__(self, size: int = 14, **options: Any) -> None:
        super().__init__(size, **options)
        side = _CELL_PIXELS * self._size
        self.observation_space = gym.spaces.Box(0, 255, (side, side), np.uint8)

    def _observation(self) -> Array:
        sea, diver = self.np_random.integers((0, 128), (64, 256))
        cells = np.where(self._grid(), diver, sea).astype(np.uint8)
        return cells.repeat(_CELL_PIXELS, 0).repeat(_CELL_PIXELS, 1)


def _whole(name: str, value: Any, lowest: int, highest: int) -> int:
    """Also 20.0, as a sweep may write it."""
    if np.issubdtype(type(value), np.number) and value % 1 == 0 and lowest <= value <= highest:
        return int(value)
    raise ValueError(f"{name} must be a whole number from {lowest} to {highest}")
