import numpy as np

from vdqn_lightning.tabular.curves import Curves
from vdqn_lightning.tabular.figures import draw_curves, draw_sequences


def test_figure_1_shows_the_mean_and_the_quartiles_of_each_evaluation_setting():
    runs = np.array([0.0, 10, 20, 30, 140])[:, None, None]
    returns = runs + np.array([0, 1])[:, None] + np.array([0, 1000])
    figure = draw_curves(Curves([200, 400], (0.0, 0.05), {"warmup": returns}))
    for panel, offset, epsilon in zip(figure.axes, (0, 1000), ("0", "0.05"), strict=True):
        assert panel.get_title().endswith(f"= {epsilon}")
        assert (panel.lines[0].get_xydata() - [0, offset]).tolist() == [[200, 40], [400, 41]]
        assert set(panel.collections[0].get_paths()[0].vertices[:, 1] - offset) == {10, 11, 30, 31}


def test_sequence_figures_show_returns_beside_their_sigma():
    left, right = draw_sequences(np.array([[4.0, 2.0]]), alpha=0.5, kind="Raw").axes
    assert list(left.lines[0].get_ydata()) == [4, 2]
    np.testing.assert_allclose(right.lines[0].get_ydata(), [2, np.sqrt(2)])
