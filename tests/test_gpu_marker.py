"""conftest.py, tried on a stand-in for torch whose driver reads its variable once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TORCH = """
import functools, os, types

count = functools.cache(lambda: len(os.environ["CUDA_VISIBLE_DEVICES"].replace(",", "")))
cuda = types.SimpleNamespace(device_count=count, is_available=lambda: count() > 0)
"""
TESTS = """
import os, pytest, torch

def seen():
    return torch.cuda.is_available(), torch.cuda.device_count(), os.environ["CUDA_VISIBLE_DEVICES"]

@pytest.fixture(scope="module")
def seen_by_fixture():
    torch.count()  # as C++ code would, past any patch
    return seen()

def test_plain(seen_by_fixture):
    assert seen() == seen_by_fixture == (False, 0, "")

@pytest.mark.gpu
def test_marked():
    assert seen() == (True, 2, "0,1")
"""


@pytest.mark.parametrize(("selection", "passed"), [("", 2), ("not gpu", 1)])
def test_only_marked_tests_see_the_gpus(tmp_path, selection, passed):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "torch.py").write_text(TORCH)
    (tmp_path / "test_it.py").write_text(TESTS)
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "0,1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-m", selection]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert f"{passed} passed" in result.stdout


def test_each_trainer_in_the_docs_takes_one_device():
    root = Path(__file__).parents[1]
    pages = [root / "README.md", *root.glob("docs/**/*.md")]
    lines = [line for page in pages for line in page.read_text().splitlines()]
    examples = [line for line in lines if "Trainer(" in line and "max_epochs" in line]
    assert examples
    assert [line for line in examples if "devices=1" not in line] == []
