"""Which episodes count. A random policy on CartPole gives them very different lengths."""

import itertools

import psutil
import pytest
import torch
from tiny import tiny_config

from vdqn_lightning import VDQNModule
from vdqn_lightning.agents.dqn.policy import QPolicy
from vdqn_lightning.envs.factory import evaluation_env
from vdqn_lightning.exploration.epsilon import epsilon_greedy
from vdqn_lightning.rollout.evaluation import opened_envs, play_evaluation


def evaluate(settings, envs=1, evaluation=1):
    config = tiny_config({"eval.epsilon": 1.0} | settings)
    policy = QPolicy(VDQNModule(config).online, config)
    seats = [evaluation_env(config) for _ in range(envs)]
    return play_evaluation(policy, seats, config.eval, seed=0, evaluation=evaluation)


@pytest.fixture(scope="module")
def in_order():
    return evaluate({"eval.episodes": 30}).lengths


@pytest.mark.parametrize("envs", [1, 3, 16])
@pytest.mark.parametrize("budget", [1, 100, 333])
def test_counts_the_first_episodes_that_fit_however_many_play_at_once(in_order, budget, envs):
    fitting = sum(total <= budget for total in itertools.accumulate(in_order))
    assert evaluate({"eval.steps": budget}, envs).lengths == in_order[: max(fitting, 1)]


def test_a_number_of_episodes_does_not_favour_the_short_ones(in_order):
    assert evaluate({"eval.episodes": 5}, envs=16).lengths == in_order[:5]


def test_each_evaluation_plays_new_episodes(in_order):
    assert evaluate({"eval.episodes": 5}, evaluation=2).lengths != in_order[:5]


def test_time_limit_ends_an_episode():
    assert evaluate({"eval.episodes": 3, "eval.max_episode_steps": 4}).returns == [4, 4, 4]


class ByPixels:
    def evaluation_actions(self, observations, allowed, config, rngs):
        best = observations.reshape(len(observations), -1).sum(1) % 4
        return epsilon_greedy(best, config.epsilon, 4, allowed, rngs).tolist()


@pytest.mark.slow
def test_workers_play_the_games_that_one_environment_plays(set_threads):
    config = tiny_config({"env.id": "Breakout", "eval": {"episodes": 8, "epsilon": 0.1}})
    others, scores, threads = len(psutil.Process().children()), [], set()
    for count, cores in ((1, 1), (2, 2), (5, 3)):
        set_threads(cores)
        with opened_envs(config, count) as envs:
            assert len(psutil.Process().children()) - others == 2 * (cores - 1)  # and watchdogs
            note = {"on_progress": lambda _: threads.add(torch.get_num_threads())}
            scores.append(
                play_evaluation(ByPixels(), envs, config.eval, seed=0, evaluation=1, **note)
            )
        assert torch.get_num_threads() == cores
    assert threads == {1}
    assert scores[0] == scores[1] == scores[2]
    assert len(set(scores[0].lengths)) > 4
