"""Catch and Deep Sea, by playing every sequence of actions."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from playing import environment

from vdqn_lightning import InputError

SIZE = 6


def dives(env, seed=0):
    """For each sequence of actions: the columns visited, the rewards and the last `info`."""
    for actions in itertools.product((0, 1), repeat=SIZE):
        observations = [env.reset(seed=seed)[0]]
        later, rewards, ends, cuts, infos = zip(*map(env.step, actions), strict=True)
        assert (ends, any(cuts)) == ((False,) * (SIZE - 1) + (True,), False)
        grids = np.reshape([*observations, *later], (SIZE + 1, SIZE, SIZE))
        steps, rows, columns = np.nonzero(grids)
        assert steps.tolist() == rows.tolist() == list(range(SIZE))  # and all zeros at the end
        yield actions, columns.tolist(), rewards, infos[-1]


def test_one_dive_pays_and_each_move_to_the_right_costs():
    returns, successes = [], []
    for _, columns, rewards, info in dives(gym.make("vdqn/DeepSea-v0", size=SIZE)):
        assert columns[0] == 0
        for here, there, reward in zip(columns, columns[1:], rewards, strict=False):
            assert (there, reward) in ((here + 1, -0.01 / SIZE), (max(here - 1, 0), 0))
        returns.append(sum(rewards))
        successes.append(info["is_success"])
    *_, second, best = sorted(returns)
    assert (second, best) == (0, pytest.approx(0.99))
    assert successes == [total == best for total in returns]


def test_the_action_mapping_follows_its_own_seed_and_not_the_episodes():
    def paying_actions(mapping_seed, seed):
        env = gym.make("vdqn/DeepSea-v0", size=SIZE, mapping_seed=mapping_seed)
        return next(actions for actions, *_, info in dives(env, seed) if info["is_success"])

    assert paying_actions(1, seed=0) == paying_actions(1, seed=5) != paying_actions(2, seed=0)
    assert set(paying_actions(1, seed=0)) == {0, 1}


def test_the_stochastic_deep_sea_has_bsuites_wind_and_noise():
    calm = gym.make("vdqn/DeepSea-v0", size=SIZE)
    path = next(actions for actions, *_, info in dives(calm) if info["is_success"])
    env, last_rewards = gym.make("vdqn/DeepSea-v0", size=SIZE, stochastic=True), []
    for seed in range(3000):
        env.reset(seed=seed)
        *_, (before, *_), (_, reward, _, _, info) = map(env.step, path)
        assert info["is_success"]  # Being blown off the diagonal is not the diver's fault.
        if before[-1]:
            last_rewards.append(reward)
    assert len(last_rewards) / 3000 == pytest.approx((1 - 1 / SIZE) ** (SIZE - 1), abs=0.03)
    assert (np.mean(last_rewards), np.std(last_rewards)) == pytest.approx((1, 1), abs=0.08)


def test_a_sweeps_size_of_twenty_point_zero_is_twenty():
    assert environment("vdqn/DeepSea-v0", {"env.kwargs.size": 20.0}).spec.frame_shape == (400,)


@pytest.mark.parametrize(
    ("name", "value"), [("size", 0), ("size", 2.5), ("size", 201), ("mapping_seed", None)]
)
def test_a_bad_deep_sea_is_refused(name, value):
    with pytest.raises(InputError, match=f"{name} must be a whole number"):
        environment("vdqn/DeepSea-v0", {"env.kwargs": {name: value}})


def test_every_ball_can_be_caught_and_random_play_scores_minus_two_thirds():
    env = gym.make("vdqn/Catch-v0").unwrapped
    scores = []
    for column, paddle in itertools.product(range(6), repeat=2):
        scores.append([])
        for actions in itertools.product(range(3), repeat=5):
            env.load_state_dict({"row": 0, "column": column, "paddle": paddle})
            *_, (_, reward, over, _, _) = map(env.step, actions)
            assert over
            scores[-1].append(reward)
    assert np.max(scores, axis=1).tolist() == [1] * 36
    assert np.mean(scores) == pytest.approx(-2 / 3)


@pytest.mark.parametrize("env_id", ["vdqn/Catch-v0", "vdqn/DeepSea-v0"])
def test_our_environments_pass_gymnasiums_checker(env_id):
    check_env(gym.make(env_id).unwrapped)


def test_the_picture_of_deep_sea_shows_the_plain_ones_diver_and_pays_alike():
    plain, pixels = gym.make("vdqn/DeepSea-v0", size=14), gym.make("vdqn/DeepSeaPixels-v0")
    plain.reset(seed=0), pixels.reset(seed=0)
    seas = set()
    for action in np.random.default_rng(0).integers(2, size=14):
        (grid, *outcome), (picture, *same) = plain.step(action), pixels.step(action)
        assert outcome == same
        assert ((picture >= 128) == np.kron(grid.reshape(14, 14), np.ones((3, 3)))).all()
        seas.add(picture.min())
    assert len(seas) > 7
