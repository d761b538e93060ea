from functools import partial

import pytest
from any_engine import WIDE, allow
from processes import run
from runs import assert_same_run, command, record

from vdqn_lightning.accel.compiler import has_compiler

SETTINGS = {"run.if_exists": "resume", "trainer.callbacks": ["any_engine:SignalAtLog"]}
SETTINGS |= WIDE | {"optim.lr_end": 0}


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["eager", "trace", "compiled", "graph"])
def test_a_run_that_is_stopped_and_then_killed_ends_as_an_unbroken_one(engine, tmp_path):
    if engine == "compiled" and not has_compiler():
        pytest.skip("needs a C++ compiler")

    def train(name, cue="", code=0):
        arguments = command(tmp_path / name, SETTINGS | {"trainer.compile": engine == "compiled"})
        return run(*arguments, env={"SIGNAL_AT": cue}, code=code, prepare=partial(allow, engine))

    train("unbroken")
    train("broken", "SIGTERM 60", 143)
    train("broken", "SIGKILL 140", -9)
    assert "warning" not in train("broken").stderr
    assert record(tmp_path / "broken")["engine"] == engine
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")
