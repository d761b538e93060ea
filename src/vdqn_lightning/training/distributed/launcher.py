"""Starting a node's ranks through `torch.multiprocessing`, which ends them all when one dies.

Lightning's launchers run the caller's script again, or need its whole Trainer pickled.
"""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import traceback
from contextlib import ExitStack
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType

from lightning.fabric.plugins.environments.lightning import find_free_network_port
from torch.multiprocessing import ProcessExitedException, start_processes

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError, RunError, Stopped
from vdqn_lightning.system.messages import say
from vdqn_lightning.system.signals import JOB_SIGNALS, blocked, ignore, note_stops, stop_signal
from vdqn_lightning.training.session import train

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 5.0  # for the other ranks to report a failure: before SIGTERM, and before SIGKILL


def run_ranks(config: Config, path: Path, first_rank: int, lock: int | None) -> Path:
    """Returns the run folder, which rank 0 chooses. The ranks hold its `lock` while they live."""
    env = {**os.environ, "RANK": str(first_rank)}
    if config.trainer.num_nodes == 1:
        env |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(find_free_network_port())}
        # Interface 1 is loopback. Otherwise gloo listens on whatever the host's name resolves to.
        env.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    outcomes, sender = multiprocessing.Pipe(duplex=False)
    resource_tracker.ensure_running()  # now, because starting it unblocks signals
    with blocked(JOB_SIGNALS), ExitStack() as stack:  # A signal waits until the ranks are ready.
        # They would import the caller's script, which may have no `__main__` guard.
        stack.callback(sys.modules.update, __main__=sys.modules["__main__"])
        sys.modules["__main__"] = ModuleType("__main__")
        # A Connection carries a descriptor into a spawned process.
        held = None if lock is None else stack.enter_context(Connection(os.dup(lock)))
        arguments = (config, path, env, sender, held)
        ranks = start_processes(_run_rank, arguments, config.trainer.devices, join=False)
    try:
        while not ranks.join(_POLL_SECONDS, _GRACE_SECONDS):
            for process in ranks.processes if stop_signal() else ():
                process.terminate()
    except ProcessExitedException as error:
        code, rank = error.exit_code, first_rank + error.error_index
        how = f"was killed by signal {-code}" if code < 0 else f"failed with exit code {code}"
        raise RunError(f"Rank {rank} {how}. The run's last checkpoint is whole.") from None
    finally:
        for process in ranks.processes:
            process.kill()
    if isinstance(outcome := outcomes.recv(), Stopped):
        raise Stopped(stop_signal() or outcome.signal)
    return Path(outcome)


def _run_rank(
    index: int,
    config: Config,
    path: Path,
    env: dict[str, str],
    sender: Connection,
    lock: Connection | None,
) -> None:
    note_stops()
    ignore(signal.SIGINT, signal.SIGUSR2)  # The launcher answers these for all ranks.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, JOB_SIGNALS)
    threading.Thread(target=_exit_with_launcher, daemon=True).start()
    rank = int(env["RANK"]) + index
    os.environ.update(env, RANK=str(rank))
    try:
        sender.send(train(config, path, rank, lock.fileno() if lock else None))
    except Stopped as stop:
        sender.send(stop)
    except (Exception, SystemExit) as error:
        expected = isinstance(error, InputError | RunError | OSError)
        say(f"vdqn: error on rank {rank}: {error if expected else traceback.format_exc()}")
        sys.exit(1)
    finally:
        for number in JOB_SIGNALS:  # a late one would kill the rank as Python exits
            signal.signal(number, signal.SIG_IGN)


def _exit_with_launcher() -> None:
    launcher = multiprocessing.parent_process()
    assert launcher is not None
    launcher.join()
    os._exit(1)
