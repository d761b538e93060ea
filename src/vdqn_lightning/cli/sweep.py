"""`vdqn sweep`"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.config import Config, yaml_io
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.sweep.file import load_sweep
from vdqn_lightning.sweep.trials import Command
from vdqn_lightning.system.messages import say


def main(arguments: Sequence[str]) -> int:
    parser = Parser("sweep", "Check a W&B sweep file, and create the sweep.")
    parser.usage = "%(prog)s FILE|PRESET [--dry_run]"
    parser.add_argument("source", metavar="FILE|PRESET", help="A sweep in W&B's format.")
    parser.add_argument("--dry_run", action="store_true", help="Only check it and print it.")
    options = parser.parse_args(list(arguments))
    sweep = load_sweep(options.source, _parse_fit)
    if options.dry_run:
        print(yaml_io.dump(sweep), end="")
        return 0
    _create(sweep)
    if "early_terminate" in sweep:
        say(
            "An agent counts a trial that is stopped early as failed. So that it keeps going, set\n"
            "  WANDB_AGENT_DISABLE_FLAPPING=true WANDB_AGENT_MAX_INITIAL_FAILURES=1000"
        )
    return 0


def _parse_fit(arguments: list[str]) -> Command:
    try:
        if refused := {"-h", "--help", "--print_config", "--resume"}.intersection(arguments):
            raise InputError(f"{min(refused)} starts no new run.")
        call = parse_settings(Parser("fit", ""), Config, arguments)
    except InputError as error:
        raise InputError(f"command: {error}") from None
    return Command(call.sources, call.overrides)


def _create(sweep: dict[str, Any]) -> None:
    """By W&B's own command, which prints the one that starts an agent."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sweep.yaml")
        path.write_text(yaml_io.dump({"project": "vdqn", **sweep}), "utf-8")
        code = subprocess.call(
            [sys.executable, "-P", "-m", "wandb", "sweep", path],
            stdin=subprocess.DEVNULL,  # so it cannot ask for a login
            env={**os.environ, "PYTHONUTF8": "1"},
        )
    if code:
        raise RunError("W&B did not create the sweep; its reason is above.")
