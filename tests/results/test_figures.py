import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from vdqn_lightning.results import build_report
from vdqn_lightning.results.draw import canvas, figures
from vdqn_lightning.results.stats import curves
from vdqn_lightning.results.stats.study import MAX_DRAWN, read_study


@pytest.fixture
def draw(root):
    """Gives Matplotlib's own figures with their captions, by the names of their files."""

    def figures_of(**options):
        drawn = {}
        for name, _, caption, figure in figures.plots(read_study([root], **options)):
            figure.caption, drawn[name] = caption, figure
        return drawn

    return figures_of


def band_of(*runs, window=1):
    frames = [pd.DataFrame({"run": n, "x": x, "y": y}) for n, (x, y) in enumerate(runs)]
    return curves.band(pd.concat(frames), "x", "y", window)


def test_smoothing_is_the_mean_of_the_last_points():
    values = np.random.default_rng(0).normal(size=25)
    plain = [values[max(0, end - 10) : end].mean() for end in range(1, 26)]
    assert band_of((range(25), values), window=10)["mean"].tolist() == pytest.approx(plain)
    assert band_of((range(3), values[:3]), window=10**12)["mean"].tolist() == pytest.approx(
        plain[:3]
    )


def test_a_short_run_is_not_extended():
    band = band_of(([1, 2, 3], [4, 4, 4]), ([1, 2], [2, 2]))
    assert band["mean"].tolist() == [3, 3, 4]
    assert band["low"].isna().tolist() == [False, False, True]


def test_games_are_combined_only_where_all_have_data():
    games = [band_of(([1, 2, 3, 4], [1] * 4)), band_of(([2, 3], [5, 5])), band_of(([2, 3], [0, 9]))]
    assert curves.over_games(games, np.mean)["mean"].to_dict() == {2: 2, 3: 5}
    assert curves.over_games(games, np.median)["mean"].tolist() == [1, 5]
    assert curves.over_games([band_of(([step], [0])) for step in (1, 2)], np.mean).empty


def test_the_band_over_games_is_the_interval_of_their_mean():
    scores = np.random.default_rng(0).normal(size=(4, 30))
    band = curves.over_games([band_of(*(([1], [x]) for x in game)) for game in scores], np.mean)
    half = 1.96 * np.sqrt(scores.var(axis=1, ddof=1).sum() / 30) / 4
    assert np.diff(band.loc[1, ["low", "mean", "high"]]) == pytest.approx([half] * 2, rel=0.12)


def test_another_task_is_drawn_in_steps_with_a_t_band_and_its_collapse(make_run, draw):
    peaks = [400, 450, 500]
    for seed, peak in enumerate(peaks):
        make_run("mine", "CartPole-v1", [peak] * 24 + [10], seed)
    figure = draw()["fig8_training_curves"]
    (axes,) = figure.axes
    assert figure.get_supxlabel() == "agent steps"
    assert axes.lines[0].get_xydata()[-2:].tolist() == [[24_000, 450], [25_000, 10]]
    assert "window of 1," in figure.caption
    x, y = axes.collections[0].get_paths()[0].vertices.T
    interval = stats.ttest_1samp(peaks, 0).confidence_interval()
    assert (y[x == 1000].min(), y[x == 1000].max()) == pytest.approx(interval)
    assert [text.get_text().strip() for text in figure.legends[0].texts] == ["mine"]


@pytest.mark.parametrize(
    ("evaluations", "options", "window"), [(60, {}, 3), (400, {}, 10), (60, {"smooth": 5}, 5)]
)
def test_the_smoothing_suits_the_length_and_is_in_the_caption(
    make_run, draw, evaluations, options, window
):
    make_run("V-DQN", "CartPole-v1", [0] * (evaluations - 1) + [30])
    figure = draw(**options)["fig8_training_curves"]
    assert figure.axes[0].lines[0].get_ydata()[-1] == pytest.approx(30 / window)
    assert f"window of {window}," in figure.caption


@pytest.mark.slow
def test_the_figures_plot_the_runs(make_run, draw):
    # Each game at its random score, then at 100%, 200% and 900% of the way to its human one.
    games = {"Pong": (-18, 15.5), "Breakout": (1.6, 54.2), "Boxing": (-1.5, 98.4)}
    for game, (random, score) in games.items():
        make_run("V-DQN", game, [random, score])
        make_run("DDQN", game, [random, random])
    drawn = draw(smooth=10)

    mean, median = drawn["fig4_normalized_curves"].axes
    assert mean.lines[1].get_xydata() == pytest.approx(np.array([[4000, 0], [8000, 400 / 2]]))
    assert median.lines[1].get_ydata() == pytest.approx([0, 200 / 2])

    (bars,) = drawn["fig2_improvement_v-dqn"].axes
    assert [bar.get_width() for bar in bars.patches] == pytest.approx([900, 200, 100])
    assert [label.get_text().strip() for label in bars.get_yticklabels()] == list(games)[::-1]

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


@pytest.mark.slow
def test_the_differences_are_drawn_with_the_verdicts_intervals(root, make_seeds, draw):
    for label, score in (("DDQN", 0), ("V-DQN", 50), ("TD-DQN", 1)):
        make_seeds(label, score + np.arange(5.0))
    (axes,) = draw()["differences"].axes
    names = [label.get_text().strip() for label in axes.get_yticklabels()]
    assert names == ["V-DQN − DDQN", "TD-DQN − DDQN"]
    _, decided, undecided = axes.lines
    expected = stats.ttest_ind(np.arange(1, 6), np.arange(5)).confidence_interval(0.975)
    assert axes.collections[1].get_segments()[0] == pytest.approx(
        np.column_stack([expected, [1, 1]])
    )
    assert decided.get_xydata().tolist() == [[50, 0]]
    assert (decided.get_marker(), undecided.get_marker()) == ("o", "|")


@pytest.mark.slow
def test_many_methods_have_bars_at_points_of_their_own_in_place_of_bands(make_seeds, draw):
    for number in range(5):
        make_seeds(f"method {number}", [number, number + 2])
    (axes,) = draw()["fig8_training_curves"].axes
    bars = [bar for own in axes.collections for bar in own.get_segments()]
    assert len({bar[0, 0] for bar in bars}) == 5 * 3
    interval = stats.ttest_1samp([4, 6], 0).confidence_interval()
    assert bars[-1][:, 1] == pytest.approx(interval)


def test_no_two_methods_look_alike():
    styles = list(
        canvas.line_styles(map(str, range(MAX_DRAWN + 3))).values()
    )  # Three are published.
    assert len({tuple(style.values()) for style in styles}) == len(styles)
    assert len({style["color"] for style in styles[:10]}) == 10


def test_success_and_coverage_are_drawn_from_a_long_log_and_kept(root, make_run, draw, keep):
    folder = make_run("V-DQN", "Maze-v0", [1, 2, 3])
    assert "success_rate" not in build_report(root).tables["curves"].columns
    training = {"train/recent_success_rate": 0.25, "explore/distinct_states": 40}
    lines = [{"agent_steps": step, **training} for step in range(1, 3001)]
    for step, rate in {1000: 0, 2000: 0.5, 3000: 1}.items():
        lines[step - 1]["eval/success_rate"] = rate
    (folder / "metrics.jsonl").write_text("\n".join(map(json.dumps, lines)))
    lines = {name: figure.axes[0].lines[0].get_xydata() for name, figure in draw().items()}
    assert lines["success_rate"].tolist() == [[1000, 0], [2000, 0.5], [3000, 1]]
    assert set(lines["recent_success_rate"][:, 1]) == {0.25}
    assert set(lines["distinct_states"][:, 1]) == {40}
    report = build_report(root)
    assert build_report(keep(report)).tables["curves"].csv() == report.tables["curves"].csv()


@pytest.mark.slow
def test_a_grids_control_has_rows_of_its_own(make_seeds, draw):
    make_seeds("DDQN", [0])
    for c in (0, 0.1):
        for rate in (0.01, 0.1):
            make_seeds("V-DQN", [rate], explore__c=c, optim__lr=rate)
    (axes,) = draw()["differences"].axes
    assert [" ".join(label.get_text().split()) for label in axes.get_yticklabels()] == [
        "the best V-DQN at c = 0 − DDQN",
        "the best V-DQN − DDQN",
        "the best V-DQN − the best V-DQN at c = 0",
    ]
