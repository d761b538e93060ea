"""The ways in which a command can end early, each with its exit code."""

import difflib
import math
import signal
import traceback
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """The user's input is at fault. The message names the cause and the mend. Exit code 2."""


class RunError(RuntimeError):
    """Work that had begun could not go on. Exit code 1."""


class Stopped(SystemExit):
    """A signal ended the work, after what could be saved was saved. Exit code 128 + the signal."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(128 + signal_number)
        self.signal = signal.Signals(signal_number)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return type(self), (int(self.signal),)


class HelpShown(SystemExit):
    """`--help` has been printed. No other `SystemExit` gives exit code 0."""


def require_finite_gradient(norm: float) -> None:
    if not math.isfinite(norm):
        raise RunError(
            "Training diverged: the gradient of the loss is NaN or infinite. "
            "Try a new run with a lower optim.lr, loss.kind huber, or smaller rewards."
        )


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence, led by a space, that offers the known names most like `word`; or nothing."""
    by_lower = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word[:200].lower(), by_lower, n=3, cutoff=0.7)
    return f" Did you mean {' or '.join(by_lower[m] for m in matches)}?" if matches else ""


def describe(error: BaseException) -> str:
    """An exception's type and first line, to quote inside a message of ours."""
    first_line = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__


def locate(error: BaseException) -> str:
    """`describe`, with the place where a user's code raised it."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    if Path(place.filename).is_relative_to(Path(__file__).parents[1]):  # our call did not fit it
        return describe(error)
    return f"{describe(error)} ({place.filename}, line {place.lineno})"
