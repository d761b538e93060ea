"""Values that follow the clock."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Linear:
    """From `start` at step 0 to `end` at `steps`, and `end` from there on."""

    start: float
    end: float
    steps: int

    def __call__(self, step: int) -> float:
        if step >= self.steps:
            return self.end
        return self.start + (self.end - self.start) * step / self.steps
