"""What is slow to load waits until the input has been checked."""

import subprocess
import sys

import vdqn_lightning


def test_every_public_name_exists():
    assert [name for name in vdqn_lightning.__all__ if not hasattr(vdqn_lightning, name)] == []


SCRIPT = """
import sys
from vdqn_lightning.cli import COMMANDS, main

def code(line):
    try:
        return main(line.split())
    except SystemExit as stop:
        return stop.code

for line in ["--help", "--version", "fit --print_config", *(f"{c} --help" for c in COMMANDS)]:
    assert code(line) == 0, line
for line in [
    "fit --config smoke --optim.lr 0",
    "fit --config absent",
    "fit --resume absent",
]:
    assert code(line) == 2, line
sys.exit(", ".join({"torch", "lightning", "wandb"} & sys.modules.keys()) or 0)
"""


def test_help_and_config_errors_do_not_import_torch(tmp_path):
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
