import re
import sys

import pytest
from tiny import tiny_config

from vdqn_lightning import fit
from vdqn_lightning.cli import main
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


def test_on_atari_an_evaluations_line_has_the_human_normalized_score(tmp_path, capsys):
    """Nobody scores in ten steps, and the paper's references for Pong are −18 and 15.5."""
    settings = {"env.id": "Pong", "train.total_steps": 80, "eval.max_episode_steps": 10}
    run = fit(tiny_config(settings, tmp_path / "run"))
    assert "over 4 episodes, human-normalized 54% (best" in capsys.readouterr().err
    main(["evaluate", str(run.dir), "--episodes=1"])
    assert "of Pong, human-normalized 54%" in capsys.readouterr().out
