import re
import sys

import pytest
from tiny import tiny_config

from vdqn_lightning import fit
from vdqn_lightning.training.callbacks import progress


@pytest.mark.parametrize("terminal", [False, True])
def test_every_phase_shows_where_the_run_stands(terminal, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(progress, "_BAR_EVERY_SECONDS", 0)
    fit(tiny_config(folder=tmp_path / "run"))
    shown = capsys.readouterr().err
    assert ("\r" in shown) == terminal
    assert "prefill 0/200 steps" in shown
    assert "Evaluation at step 160" in shown
    assert re.search(r"done 200/200 steps, .*return [\d.]+, best \d", shown)
    if terminal:
        assert re.search(r"eval \d+% 80/200 steps, \S+/s, \S+ left", shown)
