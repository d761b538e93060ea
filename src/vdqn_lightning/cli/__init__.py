"""The `vdqn` command: arguments in, one call, exit code out.

Each command is a module here with `main(arguments) -> int`. It imports what is slow to load only
after its input has been checked.
"""

import importlib
import signal
import sys
from collections.abc import Sequence
from importlib import metadata

from vdqn_lightning.cli.streams import optional_streams
from vdqn_lightning.core.errors import HelpShown, InputError, RunError, Stopped, locate
from vdqn_lightning.system.messages import say

COMMANDS = {
    "fit": "Train an agent, or resume a run",
    "evaluate": "Play episodes with a trained agent",
    "export": "Write a trained agent as an ONNX file",
    "map": "Draw where a run went, and Q and σ there",
    "compare": "Tune and compare ways of exploring on a task",
    "suite": "Run games × methods × seeds, here or on Slurm",
    "sweep": "Check a W&B sweep file and create the sweep",
    "report": "Turn run folders into tables and figures",
    "tabular": "Run tabular Variance Estimation on CartPole",
}


def main(arguments: Sequence[str] | None = None) -> int:
    with optional_streams():
        try:
            try:
                return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
            finally:
                sys.stdout.flush()
        except InputError as error:
            return _fail(error, 2)
        except (RunError, OSError) as error:
            return _fail(error, 1)
        except Stopped as stop:
            return 128 + stop.signal
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
        except HelpShown:
            raise
        except SystemExit as error:
            return _fail(f"The command was cut short by {locate(error)}.", 1)


def _dispatch(arguments: list[str]) -> int:
    command = arguments[0] if arguments else ""
    if command in COMMANDS:
        return int(importlib.import_module(f"{__name__}.{command}").main(arguments[1:]))
    if command in ("-h", "--help"):
        lines = [f"  {name:10}{summary}" for name, summary in COMMANDS.items()]
        print("usage: vdqn COMMAND [--help] ... | --version", "", *lines, sep="\n")
    elif command == "--version":
        print(metadata.version("vdqn-lightning"))
    else:
        raise InputError(f"Name a command first: {', '.join(COMMANDS)}.")
    return 0


def _fail(error: object, code: int) -> int:
    say(f"vdqn: error: {error}")
    return code
