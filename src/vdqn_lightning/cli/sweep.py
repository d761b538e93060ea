"""`vdqn sweep`"""

import subprocess
import sys
import tempfile
from pathlib import Path

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.config import Config, yaml_io
from vdqn_lightning.core.errors import RunError
from vdqn_lightning.sweep.file import load_sweep


def main(arguments: list[str]) -> int:
    parser = Parser("sweep", "Check a W&B sweep file, and create the sweep.", ("sweeps",))
    parser.add_argument("source", metavar="FILE|PRESET", help="A sweep in W&B's format.")
    parser.add_argument("--dry_run", action="store_true", help="Only check it and print it.")
    options = parser.parse_args(arguments)
    sweep = load_sweep(options.source, lambda fit: parse_settings(Parser("fit", ""), Config, fit))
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
    return 0
