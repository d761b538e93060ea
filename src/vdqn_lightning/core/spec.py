"""What the agent and the replay need to know of an environment."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class EnvSpec:
    """An observation is the latest `stack` frames, joined along their first axis."""

    frame_shape: tuple[int, ...]  # [channels, height, width] or [features]
    dtype: str  # uint8 or float32
    actions: int
    first_action: int = 0  # the environment's own name for action 0
    input_scale: float = 1.0  # the network multiplies observations by this
    stack: int = 1
    frame_skip: int = 1
    game: str | None = None  # the ROM's name, on Atari
    action_sizes: tuple[int, ...] = ()  # of the parts of a MultiDiscrete action
    action_starts: tuple[int, ...] = ()

    def env_action(self, index: int) -> Any:
        """The environment's own action for an index from 0. The last part varies fastest."""
        if not self.action_sizes:
            return self.first_action + index
        return np.add(np.unravel_index(index, self.action_sizes), self.action_starts)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (self.stack * self.frame_shape[0], *self.frame_shape[1:])

    @property
    def is_image(self) -> bool:
        return len(self.frame_shape) == 3

    @property
    def frame_bytes(self) -> int:
        return int(np.prod(self.frame_shape)) * np.dtype(self.dtype).itemsize
