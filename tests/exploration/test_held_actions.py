"""εz-greedy."""

import itertools
import math

import numpy as np
import pytest
from tiny import assert_same_weights, tiny_config, weights

from vdqn_lightning import fit, resume
from vdqn_lightning.exploration.epsilon import HeldActions

GREEDY = np.array([-1])


def test_a_random_action_lasts_n_steps_with_a_chance_of_one_over_n_squared():
    held, rngs, lengths = HeldActions(1), [np.random.default_rng(0)], []
    for _ in range(2000):
        held.release(0)
        taken = [held(GREEDY, epsilon, 5, None, rngs)[0] for epsilon in (1, 0, 0, 0)]
        lengths.append(len(list(itertools.takewhile(taken[0].__eq__, taken))))
        assert set(taken[lengths[-1] :]) <= {-1}
    shares = np.bincount(lengths)[1:4] / len(lengths)
    assert shares == pytest.approx([6 / math.pi**2 / n**2 for n in (1, 2, 3)], abs=0.025)


def test_an_action_that_is_no_longer_allowed_is_let_go():
    held = HeldActions(1)
    held.state[0] = 1, 50
    assert held(GREEDY, 0, 2, np.array([[True, True]]), [np.random.default_rng(0)]) == 1
    assert held(GREEDY, 0, 2, np.array([[True, False]]), [np.random.default_rng(0)]) == GREEDY


@pytest.mark.slow
def test_held_actions_go_on_across_a_resume(tmp_path):
    explore = {"epsilon_repeat": True, "epsilon_start": 1, "epsilon_end": 1}
    settings = {"explore": explore, "env.count": 8, "replay.beta_steps": 200}
    half = fit(tiny_config(settings | {"train.total_steps": 80}, tmp_path / "half"))
    resume(half.dir, {"train.total_steps": 200})
    whole = fit(tiny_config(settings, tmp_path / "whole"))
    assert_same_weights(weights(half.dir), weights(whole.dir))
