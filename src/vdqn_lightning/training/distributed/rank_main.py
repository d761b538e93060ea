"""The process of one rank that `launcher` has started. Its order comes on standard input."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

from vdqn_lightning.config import load_config
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.system.messages import say
from vdqn_lightning.system.signals import STOP_SIGNALS, note_stops


def _die_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns once the launcher's end of the pipe has closed
    os._exit(1)


def main() -> int:
    note_stops()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the launcher answers Ctrl-C for all
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_die_with_launcher, daemon=True).start()

    from vdqn_lightning.training.session import train

    try:
        path = train(load_config(overrides=order["config"]), Path(order["path"]), order["rank"])
    except (InputError, RunError, OSError) as error:
        say(f"vdqn: error on rank {order['rank']}: {error}")
        return 1
    finally:
        for number in STOP_SIGNALS:  # a late one would pass for a rank's death
            signal.signal(number, signal.SIG_IGN)
    os.pwrite(order["reply"], bytes(path), 0)
    return 0


if __name__ == "__main__":
    sys.exit(main())
