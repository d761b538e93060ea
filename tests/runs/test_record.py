"""What `run.json` says of the user's code, and of the run's warnings."""

import hashlib
import importlib
import subprocess
import sys
from functools import partial

import pytest
from faults import TRIPPED
from processes import finish, start_ranks
from processes import run as vdqn
from runs import command, record
from tiny import TINY, tiny_config

from vdqn_lightning import fit, resume

BRIEF = {"train.total_steps": 44, "eval.every_steps": 0}
PACKAGE = {
    "__init__": "import gymnasium\ngymnasium.register('Edited-v0', 'edited.pole:make')\n",
    "pole": "import gymnasium\ndef make(): return gymnasium.make('CartPole-v1').unwrapped\n",
    "loss": "def residual(sigma, td_error, *_): return td_error - sigma\n",
}


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def package(tmp_path, monkeypatch):
    (folder := tmp_path / "edited").mkdir()
    for name, text in PACKAGE.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield folder
    for name in ("edited", "edited.pole", "edited.loss"):
        sys.modules.pop(name, None)
    sys.modules["gymnasium"].registry.pop("Edited-v0")


def test_each_named_module_is_hashed_and_a_resume_tells_of_an_edit_once(package, tmp_path, capsys):
    named = {"env.id": "edited:Edited-v0", "loss.sigma": "edited.loss:residual"}
    run = fit(tiny_config(BRIEF | named, tmp_path / "run")).dir
    hashes = {f"edited.{name}".removesuffix(".__init__"): digest(t) for name, t in PACKAGE.items()}
    assert record(run)["source_hashes"] == hashes
    (package / "pole.py").write_text(edit := PACKAGE["pole"] + "GRAVITY = 1\n")
    importlib.reload(sys.modules["edited.pole"])
    for steps in (48, 52):
        resume(run, {"train.total_steps": steps}, trust=True)
    (warning,) = record(run)["warnings"]
    assert warning.startswith("edited.pole was edited")
    assert capsys.readouterr().err.count(warning) == 1
    both = f"{hashes['edited.pole']}+{digest(edit)}"
    assert record(run)["source_hashes"] == hashes | {"edited.pole": both}


def test_the_module_of_a_function_is_hashed(package, tmp_path):
    make = partial(importlib.import_module("edited.pole").make)
    run = fit(tiny_config(BRIEF, tmp_path / "run"), env=make).dir
    assert record(run)["source_hashes"] == {
        "edited": digest(PACKAGE["__init__"]),
        "edited.pole": digest(PACKAGE["pole"]),
    }


def test_a_run_keeps_its_own_warnings_once_each_even_if_it_fails(tmp_path, monkeypatch, capsys):
    aimless = TRIPPED | {"loss.sigma": "none", "checkpoint.save_replay": False}
    run = fit(tiny_config(BRIEF | aimless, tmp_path / "run")).dir
    monkeypatch.setenv("FAULT", "crash batch 50")
    with pytest.raises(ZeroDivisionError):
        resume(run, {"train.total_steps": 100}, trust=True)
    said = [line.partition("warning: ")[2] for line in capsys.readouterr().err.splitlines()]
    first, repeated, second = filter(None, said)
    assert record(run)["warnings"] == [first, second] == [repeated, second]
    unscored = fit(tiny_config(BRIEF | {"eval.every_steps": 80}, tmp_path / "next")).dir
    (only,) = record(unscored)["warnings"]
    assert only.endswith("this run is never evaluated.")


@pytest.mark.slow
def test_the_warnings_of_a_rank_in_another_process_are_kept(tmp_path):
    light = BRIEF | {"trainer.devices": 2, "checkpoint.save_replay": False}
    finish(start_ranks(2, *command(tmp_path / "run", light)))
    vdqn("fit", "--resume", tmp_path / "run", "--train.total_steps", 48)
    assert [text[:24] for text in record(tmp_path / "run")["warnings"]] == [
        "The replay was not saved"
    ]


@pytest.mark.slow
def test_training_loads_no_video_library(tmp_path):
    script = f"""
import sys
from vdqn_lightning import evaluate, fit, load_config
settings = {TINY!r} | {{"train.total_steps": 80}}
first = fit(load_config(overrides=settings)).dir
evaluate(fit(load_config(overrides=settings | {{"network.init_from": first}})).dir, 1)
print("av" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout == b"False\n", done.stderr.decode()
