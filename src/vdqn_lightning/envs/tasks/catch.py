"""A tiny pixel game, which takes the convolutional path in seconds."""

from typing import Any

import gymnasium as gym
import numpy as np

from vdqn_lightning.core.spec import Array

CELLS = 6
CELL_PIXELS = 6  # 36×36 is the smallest picture that the Nature torso takes


class Catch(gym.Env[Array, int]):
    """A ball falls for five steps. Move the paddle left, not at all, or right: +1 or -1 at the end.

    Every ball can be caught. Random play scores about -0.67.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012 - Gymnasium's form

    def __init__(self, render_mode: str | None = None) -> None:
        side = CELLS * CELL_PIXELS
        self.observation_space = gym.spaces.Box(0, 255, (side, side), np.uint8)
        self.action_space: gym.Space[Any] = gym.spaces.Discrete(3)
        self.render_mode = render_mode
        self._row = self._column = self._paddle = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._row = 0
        self._column, self._paddle = self.np_random.integers(CELLS, size=2).tolist()
        return self._picture(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self._paddle = min(max(self._paddle + int(action) - 1, 0), CELLS - 1)
        self._row += 1
        landed = self._row == CELLS - 1
        reward = (1.0 if self._paddle == self._column else -1.0) if landed else 0.0
        return self._picture(), reward, landed, False, {}

    def _picture(self) -> Array:
        cells = np.zeros((CELLS, CELLS), np.uint8)
        cells[-1, self._paddle] = 128
        cells[self._row, self._column] = 255
        return cells.repeat(CELL_PIXELS, 0).repeat(CELL_PIXELS, 1)

    def render(self) -> Any:
        return self._picture().repeat(4, 0).repeat(4, 1)[..., None].repeat(3, 2)

    def state_dict(self) -> dict[str, int]:
        return {"row": self._row, "column": self._column, "paddle": self._paddle}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self._row, self._column, self._paddle = state["row"], state["column"], state["paddle"]
