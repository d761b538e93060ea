"""One environment's steps, gathered into n-step transitions."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Transition(NamedTuple):
    """Frames are named by their numbers in the environment's stream."""

    first_frame: int  # the episode's; no stack reaches before it
    frame: int  # the newest in the observation
    next_frame: int  # the newest in the next observation
    action: int
    reward: float
    discount: float


class Window:
    def __init__(self, n_step: int, gamma: float) -> None:
        self._n_step = n_step
        self._gamma = gamma
        self._first_frame = self._frame = 0
        self._open: list[tuple[int, float]] = []  # action and reward, oldest first

    def begin(self, frame: int) -> Iterator[Transition]:
        """Start an episode. What the last one left open was cut short, and keeps its bootstrap."""
        yield from self._close(keep=0, bootstrap=True)
        self._first_frame = self._frame = frame

    def step(self, action: int, reward: float, frame: int, terminal: bool) -> Iterator[Transition]:
        self._open.append((action, reward))
        self._frame = frame
        yield from self._close(keep=0 if terminal else self._n_step - 1, bootstrap=not terminal)

    def _close(self, keep: int, bootstrap: bool) -> Iterator[Transition]:
        while (steps := len(self._open)) > keep:
            reward = sum(self._gamma**k * reward for k, (_, reward) in enumerate(self._open))
            discount = self._gamma**steps if bootstrap else 0.0
            action, _ = self._open.pop(0)
            start = self._frame - steps
            yield Transition(self._first_frame, start, self._frame, action, reward, discount)

    def state_dict(self) -> dict[str, Any]:
        return {"first_frame": self._first_frame, "frame": self._frame, "open": list(self._open)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._first_frame, self._frame = state["first_frame"], state["frame"]
        self._open = list(state["open"])
