"""Standard output and error that a command can lose without failing, as under `| head`."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast


class _Optional:
    """A stream that drops what it is given once nothing reads it. A full disk is still an error."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, method: Callable[..., object], *arguments: str) -> None:
        try:
            method(*arguments)
        except OSError as error:
            # Python flushes once more at its exit, and a failure then would change the exit code.
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if error.errno not in (errno.EPIPE, errno.EIO):  # a closed pipe or terminal
                raise


@contextmanager
def optional_streams() -> Iterator[None]:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            # It was closed from the start, so a run's file would take its descriptor.
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "r" if name == "stdin" else "w"))
    if isinstance(sys.stdout, io.TextIOWrapper):  # `--print_config > file` is UTF-8 in any locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    out, err = (cast("TextIO", _Optional(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        yield
