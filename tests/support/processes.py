"""Real `vdqn` processes that start quickly: each is forked from a server that has loaded torch."""

import faulthandler
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

DEADLINE_SECONDS = 240

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["warm_server"])


def _run(arguments, env, cwd, prepare, output):
    from vdqn_lightning.cli import main

    os.setsid()
    for descriptor, path in enumerate(output, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    faulthandler.register(signal.SIGUSR2, 2, chain=True)  # shows where it hangs, and ends it
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    if prepare:
        prepare()
    sys.exit(main(arguments))


class Process:
    """Leads a process group of its own. As a context manager, it kills what is left of that."""

    def __init__(self, arguments, env, cwd, prepare):
        self._output = [tempfile.NamedTemporaryFile() for _ in range(2)]  # noqa: SIM115
        paths = [file.name for file in self._output]
        self._process = _CONTEXT.Process(target=_run, args=(arguments, env, cwd, prepare, paths))
        self._process.start()
        self.pid = self._process.pid

    @property
    def stdout(self):
        return Path(self._output[0].name).read_text()

    @property
    def stderr(self):
        return Path(self._output[1].name).read_text()

    def signal(self, number):
        """To the whole group, as a terminal or a scheduler sends it."""
        os.killpg(self.pid, number)

    def wait(self):
        """The exit code, or minus the signal that killed it."""
        self._process.join(DEADLINE_SECONDS)
        if self._process.exitcode is None:
            self.signal(signal.SIGUSR2)
            self._process.join(DEADLINE_SECONDS)
            raise AssertionError(f"The process hangs:\n{self.stderr}")
        return self._process.exitcode

    def wait_for(self, text):
        wait_until(lambda: text in self.stderr or not self._process.is_alive())
        assert text in self.stderr

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        with suppress(ProcessLookupError):
            self.signal(signal.SIGKILL)
        self._process.join()


def start(*arguments, env=None, cwd=None, prepare=None):
    """`vdqn *arguments`. The child first calls `prepare`, which must be picklable."""
    return Process(
        [*map(str, arguments)], {**os.environ, **(env or {})}, cwd or Path.cwd(), prepare
    )


def run(*arguments, code=0, **options):
    """Wait for the process, and check that it ends with `code` and without a traceback."""
    process = start(*arguments, **options)
    assert process.wait() == code, process.stderr
    assert "Traceback" not in process.stderr
    return process


def finish(processes, code=0):
    """Check that each ends with `code`. At the first that does not, the others are killed."""
    with ExitStack() as stack:
        for process in [stack.enter_context(process) for process in processes]:
            assert process.wait() == code, [process.stderr for process in processes]
    return processes


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)


def meeting_place():
    """The variables with which ranks find each other, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    interface = socket.if_indextoname(1)
    return {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "GLOO_SOCKET_IFNAME": interface}


def start_ranks(size, *arguments, env=None, **options):
    """One process a rank, with the variables that torchrun sets."""
    shared = meeting_place() | {"WORLD_SIZE": str(size)} | (env or {})
    return [
        start(*arguments, env=shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)}, **options)
        for rank in range(size)
    ]
