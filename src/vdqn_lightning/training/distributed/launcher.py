"""Starting a node's ranks as processes, and ending them all when one dies.

Lightning's launcher runs the whole command line again, which a caller of `fit()` cannot have.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from lightning.fabric.plugins.environments.lightning import find_free_network_port

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import RunError, Stopped
from vdqn_lightning.system.signals import STOP_SIGNALS, stop_signal

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 10.0  # for the survivors to report the failure, to W&B too


def run_ranks(config: Config, path: Path, first_rank: int, lock: int | None) -> Path:
    """Returns the run folder, which rank 0 chooses. The ranks hold its `lock` while they live."""
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(os.path.realpath(p) for p in sys.path)}
    if config.trainer.num_nodes == 1:
        env |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(find_free_network_port())}
        # Loopback. Left to itself, gloo listens on whatever the host's name resolves to.
        env.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    with tempfile.TemporaryFile() as reply, ExitStack() as stack:
        order = {"config": config.to_dict(), "path": str(path), "reply": reply.fileno()}
        inherited = [reply.fileno()] if lock is None else [reply.fileno(), lock]
        ranks = {}
        for rank in range(first_rank, first_rank + config.trainer.devices):
            process = ranks[rank] = stack.enter_context(_start(rank, env, inherited))
            stack.callback(process.kill)
            assert process.stdin is not None
            process.stdin.write(json.dumps({**order, "rank": rank}).encode() + b"\n")
        _wait(ranks)
        return Path(os.fsdecode(reply.read()))


def _start(rank: int, env: dict[str, str], inherited: list[int]) -> subprocess.Popen[bytes]:
    # The child inherits the mask, so a signal waits until the child is ready for it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "vdqn_lightning.training.distributed.rank_main"],
            stdin=subprocess.PIPE,
            bufsize=0,
            env={**env, "RANK": str(rank)},
            pass_fds=inherited,
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _wait(ranks: dict[int, subprocess.Popen[bytes]]) -> None:
    stop_codes = {128 + number for number in STOP_SIGNALS}
    failure, deadline, forwarded = "", float("inf"), False
    while time.monotonic() < deadline:
        codes = {rank: process.poll() for rank, process in ranks.items()}
        failed = {rank: code for rank, code in codes.items() if code and code not in stop_codes}
        if failed and not failure:
            rank = min(failed, key=failed.__getitem__)  # one that was killed, before its mourners
            code = failed[rank]
            how = f"was killed by signal {-code}" if code < 0 else f"failed with exit code {code}"
            failure, deadline = f"Rank {rank} {how}.", time.monotonic() + _GRACE_SECONDS
        if None not in codes.values():
            break
        if stop_signal() and not forwarded:
            forwarded = True
            for process in ranks.values():
                process.terminate()
        time.sleep(_POLL_SECONDS)
    if failure:
        raise RunError(f"{failure} The run has ended; its last checkpoint is whole.")
    if code := max(process.returncode for process in ranks.values()):
        raise Stopped(stop_signal() or code - 128)
