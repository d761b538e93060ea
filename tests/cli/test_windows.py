"""On Windows, where run folders cannot be locked, the user is sent to WSL."""

import os
import subprocess
import sys

import pytest

AS_WINDOWS = "import sys\nsys.platform = 'win32'\nsys.modules['fcntl'] = None\n"
SENTENCE = "vdqn does not run on Windows itself, so install it inside WSL (`wsl --install`).\n"


@pytest.fixture
def python(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AS_WINDOWS)
    (tmp_path / "vdqn.exe").write_text("from vdqn_lightning.cli import main\nmain()")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    return lambda *arguments: subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
    )


@pytest.mark.parametrize("command", [["vdqn.exe"], ["-m", "vdqn_lightning"]])
def test_the_command_prints_one_sentence(python, command):
    result = python(*command, "fit", "--config", "smoke")
    assert (result.returncode, result.stderr) == (1, SENTENCE)


@pytest.mark.parametrize("module", ["vdqn_lightning", "vdqn_lightning.results"])
def test_an_import_raises_the_same_sentence(python, module):
    assert python("-c", f"import {module}").stderr.endswith(f"ImportError: {SENTENCE}")
