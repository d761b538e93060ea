"""What the user is told while a command works. Results go to stdout, and all else to stderr."""

import sys
from contextlib import suppress

from tqdm import tqdm

warned: dict[str, None] = {}  # the distinct warnings since the current run began, in order


def say(message: str) -> None:
    """Print a line, above the progress bar if there is one."""
    with suppress(OSError):  # a closed terminal or pipe must not cost a run
        tqdm.write(message, file=sys.stderr)


def warn(message: str) -> None:
    warned[message] = None
    say(f"vdqn: warning: {message}")
