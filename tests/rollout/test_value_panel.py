"""`--show_values`: Q ± σ beside the game."""

import av
import numpy as np
import pytest
from PIL import ImageDraw
from playing import environment
from tiny import tiny_config

from vdqn_lightning import evaluate, fit
from vdqn_lightning.agents.dqn.policy import QPolicy
from vdqn_lightning.cli import main
from vdqn_lightning.rollout.value_panel import BLUE, ORANGE, WIDTH, with_values

LAMP = "export_parts:Lamp-v0"


class Fixed:
    def __init__(self, spec, q, sigma):
        self._actions = [spec.env_action(index) for index in range(len(q))]
        self._values = np.float32(q), None if sigma is None else np.float32(sigma)

    def alternatives(self, observation):
        return self._actions, *self._values


@pytest.fixture
def texts(monkeypatch):
    """All that has been written into pictures."""
    written, write = [], ImageDraw.ImageDraw.text

    def spy(draw, place, text, *arguments, **options):
        written.append(text)
        write(draw, place, text, *arguments, **options)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", spy)
    return written


def panel(q, sigma, c, env_id=LAMP, settings=None):
    env = environment(env_id, settings)
    env.reset(0)
    env.step(1)
    game = np.zeros((40, 40, 3), np.uint8)
    return with_values(Fixed(env.spec, q, sigma), c, env, game)[:, -WIDTH:]


def is_marked(picture):
    return np.abs(picture[4, -8].astype(int) - ORANGE).max() < 40


@pytest.mark.parametrize(
    ("q", "sigma", "c", "masked", "heading"),
    [
        ([0, 2, 1], [0, 0, 3], 0.5, False, "σ changes the choice: 1 → 2"),
        ([0, 2, 1], [0, 0, 3], 0.3, False, "Best by Q: 1"),
        ([0, 2, 1], [9, 0, 0], 1.0, False, "σ changes the choice: 1 → 0"),
        ([0, 2, 1], [9, 0, 0], 1.0, True, "Best by Q: 1"),
        ([9, 2, 1], [0, 0, 3], 1.0, True, "σ changes the choice: 1 → 2"),
        ([0, 0, 0], [0, 0, 0], 1.0, False, "Best by Q: 0"),
        ([0, 1, 2], None, 1.0, False, "Best by Q: 2"),
    ],
)
def test_a_step_is_marked_where_sigma_changes_the_allowed_choice(
    q, sigma, c, masked, heading, texts
):
    picture = panel(q, sigma, c, settings={"env.action_mask": masked})
    assert heading in texts
    assert is_marked(picture) == heading.startswith("σ")
    assert ("masked" in texts) == masked
    assert any("±" in text for text in texts) == (sigma is not None)


def test_bars_reach_sigma_to_either_side_of_q(texts):
    rows = panel([0, 2, 1], [0, 0.5, 2], 1.0)[40:, 45:275]
    best, other = (np.flatnonzero((rows == colour).all(-1).any(0)) for colour in (BLUE, ORANGE))
    unit = np.ptp(other) / 4
    assert np.ptp(best) == pytest.approx(unit, abs=2)
    assert best.mean() - other.mean() == pytest.approx(unit, abs=2)
    assert {"2 ± 0.5", "1 ± 2"} <= set(texts)


def test_of_many_actions_the_best_and_the_choice_of_sigma_are_shown(texts):
    panel(np.arange(1000), 1e4 * (np.arange(1000) == 7), 1.0, settings={"env.kwargs.actions": 1000})
    assert [int(text) for text in texts if text.isdigit()] == [7, *range(983, 1000)]
    assert any("18 of 1,000 actions" in text for text in texts)


def test_atari_actions_have_their_names(texts):
    panel([0, 0, 1, 0], [0, 0, 0, 2], 1.0, "Breakout")
    assert {"NOOP", "FIRE", "σ changes the choice: RIGHT → LEFT"} <= set(texts)


@pytest.mark.slow
def test_each_picture_has_the_values_of_its_own_state_and_the_scores_stay(tmp_path, monkeypatch):
    settings = {"env.id": LAMP, "train.total_steps": 48, "eval.every_steps": 0, "explore.c": 2}
    settings |= {"network.noisy": True, "eval.env_count": 2, "eval.epsilon": 0.5}
    run, path = fit(tiny_config(settings, tmp_path / "run")), tmp_path / "values.mp4"
    options = {"episodes": 3, "trust": True}
    plain = evaluate(run.dir, **options)
    assert evaluate(run.dir, video=path, show_values=True, **options) == plain

    # With the run's c, these values change the choice where the lamp is more than half lit.
    monkeypatch.setattr(
        QPolicy, "values", lambda _, level, raw: (np.array([0, 1.0, 0]), np.array([0, 0, level[0]]))
    )
    assert main(["evaluate", str(run.dir), "--video", str(path), "--show_values", "--trust"]) == 0
    with av.open(str(path)) as container:
        pictures = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    marks = [is_marked(picture) for picture in pictures]
    assert marks == [picture[100, 100, 0] > 127 for picture in pictures]
    assert len(marks) == 20
    assert 0 < sum(marks) < 20


def test_values_without_a_video_are_refused(tmp_path, capsys):
    assert main(["evaluate", str(tmp_path), "--show_values"]) == 2
    assert "--show_values needs --video" in capsys.readouterr().err
    with pytest.raises(ValueError, match="show_values needs video"):
        evaluate(tmp_path, show_values=True)
