"""Imports run one way, and what is slow to load waits until the input has been checked."""

import ast
import subprocess
import sys
from pathlib import Path

import vdqn_lightning

ROOT = Path(vdqn_lightning.__file__).parent
# A package may import those of later rows, and of its own row only in the last one.
LAYERS = [
    {"cli"},
    {"suite", "sweep"},
    {"training", "results", "tabular"},
    {"rollout"},
    {"agent", "replay", "envs"},
    {"core", "config"},
]
DEPTH = {package: depth for depth, packages in enumerate(LAYERS) for package in packages}


def imports():
    """Each file of a package with each dotted name that it imports, inside functions too."""
    for path in sorted(ROOT.glob("*/**/*.py")):
        file = path.relative_to(ROOT)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                yield from ((file, [*node.module.split("."), alias.name]) for alias in node.names)


IMPORTS = list(imports())


def importers(*libraries):
    return {file for file, name in IMPORTS if name[0] in libraries}


def test_imports_run_one_way():
    edges = {(file, name[1]) for file, name in IMPORTS if name[0] == "vdqn_lightning"}
    assert (Path("cli/fit.py"), "training") in edges
    wrong = [
        f"{file} imports {target}"
        for file, target in edges
        if target != file.parts[0]
        and DEPTH.get(target, -1) < min(DEPTH[file.parts[0]] + 1, len(LAYERS) - 1)
    ]
    assert wrong == []


def test_only_training_imports_lightning():
    files = importers("lightning", "pytorch_lightning", "lightning_fabric")
    assert {file.parts[0] for file in files} == {"training"}


def test_only_the_wandb_callback_imports_wandb():
    assert {file.parent for file in importers("wandb")} == {
        Path("training/callbacks/wandb_logging")
    }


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
    "evaluate absent",
    "evaluate . --episodes 0",
    "evaluate . --video film.avi",
]:
    assert code(line) == 2, line
sys.exit(", ".join({"torch", "lightning", "wandb"} & sys.modules.keys()) or 0)
"""


def test_help_and_config_errors_do_not_import_torch(tmp_path):
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
