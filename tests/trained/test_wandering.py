"""Paths mean what they meant when the call began, though the simulator changes folder."""

from pathlib import Path

import av
import numpy as np
import pytest
from tiny import assert_same_weights, tiny_config, weights

from vdqn_lightning import evaluate, fit


@pytest.fixture
def settings(tmp_path, monkeypatch):
    for name in ("work", "home"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    wanderer = {"env.id": "wanderer:Wanderer-v0", "env.kwargs.home": str(tmp_path / "home")}
    place = {"run.root": "runs", "run.name": "first", "run.if_exists": "resume"}
    yield wanderer | place | {"train.total_steps": 40, "eval.every_steps": 0}
    assert not list((tmp_path / "home").iterdir())


@pytest.mark.parametrize(("name", "interval"), [("a.mp4", 1 / 125), ("a.gif", 1 / 50)])
def test_a_fast_video_in_rgba_lands_where_it_was_asked_for(settings, tmp_path, name, interval):
    fit(tiny_config(settings))
    evaluate("runs/first", 1, video=name, trust=True)
    assert Path.cwd() == tmp_path / "work"
    with av.open(name) as container:
        frames = list(container.decode(video=0))
    colours = [frame.to_ndarray(format="rgb24").mean((0, 1)) for frame in frames]
    np.testing.assert_allclose(colours, [(60 * step, 0, 200) for step in (1, 2, 3, 4)], atol=6)
    assert np.diff([frame.time for frame in frames]) == pytest.approx(interval)


def test_a_warm_start_finds_its_source_and_the_same_command_goes_on(settings):
    first = fit(tiny_config(settings)).dir
    warm = {"run.name": None, "seed": 1, "network.init_from": "runs/first"}
    second = fit(tiny_config(settings | warm)).dir
    assert_same_weights(weights(second), weights(first))
    assert fit(tiny_config(settings | warm | {"train.total_steps": 44})).dir == second
