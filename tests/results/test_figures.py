import numpy as np
import pytest

from vdqn_lightning.results import canvas, curves, figures
from vdqn_lightning.results.logs import Series
from vdqn_lightning.results.methods import MAX_DRAWN, Method
from vdqn_lightning.results.study import Options, read_study


@pytest.fixture
def draw(root, monkeypatch):
    """Gives Matplotlib's own figures, by the names of their files."""
    monkeypatch.setattr(canvas, "render", lambda figure, title, caption: figure)
    return lambda: figures.draw_figures(
        read_study([root], Options(False, "paper", "best", None, None))
    )


def series(frames, values):
    return Series(*np.array([frames, frames, values], dtype=float))


def test_smoothing_is_the_mean_of_the_last_ten():
    values = np.random.default_rng(0).normal(size=25)
    plain = [values[max(0, end - 10) : end].mean() for end in range(1, 26)]
    assert curves.smooth(values) == pytest.approx(plain)
    assert curves.smooth(values[:3]) == pytest.approx(plain[:3])


def test_a_short_run_is_not_extended():
    band = curves.over_runs([series([1, 2, 3], [4, 4, 4]), series([1, 2], [2, 2])])
    assert band.mean.tolist() == [3, 3, 4]
    assert band.low.tolist() == [2, 2, 4]


def test_games_are_combined_only_where_all_have_data():
    games = [series([1, 2, 3, 4], [1] * 4), series([2, 3], [5, 5])]
    frames, means = curves.over_games([curves.over_runs([game]) for game in games])
    assert (frames.tolist(), means.tolist()) == ([2, 3], [[1, 1], [5, 5]])
    apart = [curves.over_runs([series([frame], [0])]) for frame in (1, 2)]
    assert len(curves.over_games(apart)[0]) == 0


def test_the_figures_plot_the_runs(make_run, draw):
    # Each game at its random score, then at 100%, 200% and 900% of the way to its human one.
    games = {"Pong": (-18, 15.5), "Breakout": (1.6, 54.2), "Boxing": (-1.5, 98.4)}
    for game, (random, score) in games.items():
        make_run("V-DQN", game, [random, score])
        make_run("DDQN", game, [random, random])
    drawn = draw()

    mean, median = drawn["fig4_normalized_curves"].axes
    assert mean.lines[1].get_xydata() == pytest.approx(np.array([[4000, 0], [8000, 400 / 2]]))
    assert median.lines[1].get_ydata() == pytest.approx([0, 200 / 2])

    (bars,) = drawn["fig2_improvement_v-dqn"].axes
    assert [bar.get_height() for bar in bars.patches] == pytest.approx([100, 200, 900])
    assert [label.get_text() for label in bars.get_xticklabels()] == list(games)

    pong = drawn["fig8_training_curves"].axes[2]
    assert pong.get_title() == "Pong"
    assert pong.lines[1].get_ydata() == pytest.approx([-18, -1.25])
    assert drawn["sigma"].axes[0].lines[1].get_ydata() == pytest.approx([1, 0.75])

    rate = drawn["exploration_rate"].axes[0]
    assert rate.lines[0].get_ydata() == pytest.approx([0.05, 0.05])
    assert rate.patches[0].get_bbox().intervaly == pytest.approx([0.01, 0.1])


def test_a_figure_without_data_is_left_out(make_run, draw):
    (make_run("DDQN", "CartPole-v1", [9]) / "metrics.jsonl").write_text('{"agent_steps": 5}\n')
    assert list(draw()) == ["fig8_training_curves"]


def test_no_two_methods_look_alike_and_the_papers_keep_their_colours():
    names = ["V-DQN", *(f"method {number}" for number in range(30))]
    methods = [Method(name, name, {}, {"Pong": []}) for name in names]
    styles = list(canvas.line_styles(methods).values())
    assert len({tuple(style.values()) for style in styles}) == len(styles) == MAX_DRAWN
    assert styles[0]["color"] == canvas.COLOURS[1]
