"""What counts as a score, and when it is taken."""

import re
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from lightning import Callback
from playing import assert_restores_exactly, environment, environment_from, random_play
from tiny import assert_same_weights, read_lines, tiny_config, weights

from vdqn_lightning import InputError, fit, load_config, make_env, resume

NORMALIZE = "gymnasium.wrappers:NormalizeReward"
HALVE = {"class_path": "gymnasium.wrappers:ClipReward", "init_args": {"max_reward": 0.5}}
TWICE = {"class_path": "gymnasium.wrappers:MaxAndSkipObservation", "init_args": {"skip": 2}}


@pytest.mark.parametrize("key", ["env.wrappers", "env.train_wrappers", "a function"])
def test_the_score_is_taken_beneath_normalize_reward_and_learning_above_it(key):
    def normalized():
        return gym.wrappers.NormalizeReward(gym.make("CartPole-v1"))

    env = (
        environment("CartPole", {key: [NORMALIZE]}) if "." in key else environment_from(normalized)
    )
    twin = normalized()
    env.reset(0), twin.reset(seed=0)
    assert [env.step(a).reward for a in (0, 1) * 3] == [twin.step(a)[1] for a in (0, 1) * 3]
    assert env.episode_return == 6


def test_evaluation_scores_every_step_that_a_wrapper_above_normalize_reward_takes():
    env = make_env(
        load_config(overrides={"env.id": "CartPole", "env.wrappers": [NORMALIZE, TWICE]})
    )
    env.reset(seed=0)
    assert env.step(0)[1] == 2


def test_training_wrappers_change_what_is_learned_and_no_score():
    config = tiny_config({"env.train_wrappers": [HALVE]})
    actor, stored = random_play(config, 60)
    tally = actor.take_tally()
    assert set(stored.reward.tolist()) == {0.5}
    assert tally.returns == tally.lengths != []

    env = make_env(tiny_config({"env.train_wrappers": [TWICE]}), seed=0)
    twin = gym.make("CartPole-v1")
    env.reset(), twin.reset(seed=0)
    np.testing.assert_equal(env.step(0), twin.step(0))


def test_a_training_wrapper_may_not_change_a_space():
    with pytest.raises(InputError, match=r"Move such a wrapper to env\.wrappers"):
        environment("CartPole", {"env.train_wrappers": ["gymnasium.wrappers:TimeAwareObservation"]})


def test_the_documented_shaping_is_learned_from_not_scored_and_restored(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/how-to/environments.md").read_text("utf-8")
    code, settings = re.search(r"(# shaping.*?)```\s*```yaml\n(.*?)```", page, re.S).groups()
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    (tmp_path / "shaping.py").write_text(code)
    (tmp_path / "shaped.yaml").write_text(settings)
    config = load_config(tmp_path / "shaped.yaml")
    shaped = {"env.train_wrappers": list(config.env.train_wrappers)}

    env = environment(config.env.id, shaped)
    env.reset(0)
    step = env.step(2)
    assert step.reward == pytest.approx(-1 + 10 * abs(step.frame[1]))
    assert step.reward > env.episode_return == -1
    assert_restores_exactly(config.env.id, shaped | {"env.max_episode_steps": 20}, 13, 40)


def logged(run, name, key="agent_steps"):
    return [line["agent_steps"] for line in read_lines(run.dir / name) if key in line]


@pytest.mark.slow
def test_a_closing_evaluation_scores_the_last_network_and_an_extension_keeps_its_schedule(tmp_path):
    settings = {"replay.beta_steps": 160, "log.every_steps": 40}
    whole = fit(tiny_config(settings | {"train.total_steps": 160}, tmp_path / "whole"))
    part = fit(tiny_config(settings | {"train.total_steps": 110}, tmp_path / "part"))
    assert logged(whole, "evaluations.jsonl") == [80, 160]
    assert logged(part, "evaluations.jsonl") == [80, 110]
    assert logged(part, "metrics.jsonl", "eval/return_mean") == [80, 110]
    assert logged(part, "metrics.jsonl") == [40, 80, 110]

    resume(part.dir, {"train.total_steps": 160})

    assert_same_weights(weights(part.dir), weights(whole.dir))
    first, _, last = read_lines(part.dir / "evaluations.jsonl")
    assert [first, last] == read_lines(whole.dir / "evaluations.jsonl")
    ours, theirs = (read_lines(run.dir / "metrics.jsonl")[-2] for run in (part, whole))
    assert (ours["agent_steps"], ours["loss/q"]) == (120, theirs["loss/q"])


@pytest.mark.slow
def test_a_run_that_a_callback_ends_gets_a_closing_evaluation(tmp_path):
    class EndsAt100(Callback):
        def on_train_batch_end(self, trainer, module, *_):
            trainer.should_stop = module.clock.steps >= 100

    run = fit(tiny_config({}, tmp_path / "run"), callbacks=[EndsAt100()])
    assert logged(run, "evaluations.jsonl") == [80, 100]
    assert logged(run, "metrics.jsonl", "eval/return_mean") == [80, 100]
