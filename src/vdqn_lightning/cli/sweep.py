"""`vdqn sweep`"""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from vdqn_lightning.cli.parser import Invocation, Parser, parse_settings
from vdqn_lightning.config import Config, yaml_io
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.sweep.file import load_sweep
from vdqn_lightning.system.messages import say


def main(arguments: Sequence[str]) -> int:
    parser = Parser("sweep", "Check a W&B sweep file, and create the sweep.")
    parser.usage = "%(prog)s FILE|PRESET [--dry_run]"
    parser.add_argument("source", metavar="FILE|PRESET", help="A sweep in W&B's format.")
    parser.add_argument("--dry_run", action="store_true", help="Only check it and print it.")
    options = parser.parse_args(arguments)
    sweep = load_sweep(options.source, _parse_fit)
    if options.dry_run:
        print(yaml_io.dump(sweep), end="")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sweep.yaml")
        path.write_text(yaml_io.dump({"project": "vdqn", **sweep}), "utf-8")
        # W&B's own command prints how to start an agent. Without stdin it cannot ask for a login.
        command = [sys.executable, "-P", "-X", "utf8", "-m", "wandb", "sweep", str(path)]
        if subprocess.call(command, stdin=subprocess.DEVNULL):
            raise RunError("W&B did not create the sweep; its reason is above.")
    if "early_terminate" in sweep:
        say(
            "An agent counts a trial that is stopped early as failed. So that it keeps going, set\n"
            "  WANDB_AGENT_DISABLE_FLAPPING=true WANDB_AGENT_MAX_INITIAL_FAILURES=1000"
        )
    return 0


def _parse_fit(arguments: list[str]) -> Invocation:
    flags = {argument.partition("=")[0] for argument in arguments}
    if refused := flags & {"-h", "--help", "--print_config", "--resume"}:
        raise InputError(f"command: {min(refused)} starts no new run.")
    return parse_settings(Parser("fit", ""), Config, arguments)
