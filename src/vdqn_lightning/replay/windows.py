"""One environment's steps, gathered into n-step transitions."""

from typing import Any

# The episode's first frame, before which no stack reaches; the newest frame of the observation;
# that of the next observation; the action; the reward; and the discount.
# Frames are named by their numbers in the environment's stream.
Transition = tuple[int, int, int, Any, float, float]


class Window:
    def __init__(self, n_step: int, gamma: float) -> None:
        self._n_step = n_step
        self._powers = [gamma**k for k in range(n_step + 1)]
        self._first_frame = self._frame = 0
        self._open: list[tuple[Any, float]] = []  # action and reward, oldest first

    def begin(self, frame: int) -> list[Transition]:
        """Start an episode. What the last one left open was cut short, and keeps its bootstrap."""
        closed = self._close(keep=0, bootstrap=True)
        self._first_frame = self._frame = frame
        return closed

    def step(self, action: Any, reward: float, frame: int, terminal: bool) -> list[Transition]:
        self._open.append((action, reward))
        self._frame = frame
        return self._close(0 if terminal else self._n_step - 1, not terminal)

    def _close(self, keep: int, bootstrap: bool) -> list[Transition]:
        closed = []
        while (steps := len(self._open)) > keep:
            total = 0.0
            for power, (_, reward) in zip(self._powers, self._open, strict=False):
                total += power * reward
            discount = self._powers[steps] if bootstrap else 0.0
            action, _ = self._open.pop(0)
            end = self._frame
            closed.append((self._first_frame, end - steps, end, action, total, discount))
        return closed

    def state_dict(self) -> dict[str, Any]:
        return {"first_frame": self._first_frame, "frame": self._frame, "open": list(self._open)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._first_frame, self._frame = state["first_frame"], state["frame"]
        self._open = list(state["open"])
