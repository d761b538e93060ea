"""Whole runs on the environments that users bring."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from cue_envs import Cockpit, Cue
from lightning import Callback
from runs import record
from tiny import assert_same_weights, read_lines, tiny_config, weights

from vdqn_lightning import InputError, RunError, evaluate, fit, load_policy, make_env, resume
from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.training.callbacks import last_checkpoint
from vdqn_lightning.training.callbacks.base import RunCallback

BRIEF = {"train.total_steps": 90, "eval.every_steps": 45, "eval.steps": 10, "replay.beta_steps": 90}
LEARNS = {
    "train.total_steps": 300,
    "train.update_every_steps": 2,
    "eval.every_steps": 300,
    "eval.epsilon": 0,
    "loss.gamma": 0.5,
    "explore.epsilon_start": 1,
    "explore.epsilon_end": 1,
}


@pytest.fixture
def config(tmp_path):
    def make(env_id="CartPole-v1", settings=None, name="run"):
        return tiny_config(BRIEF | {"env.id": env_id} | (settings or {}), tmp_path / name)

    return make


def test_a_picture_in_a_dict_is_learned_and_the_policy_takes_it_raw(config):
    run = fit(config("cue_envs:Cockpit-v0", LEARNS | {"env.kwargs.side": 36}))
    assert evaluate(run.dir, 5, trust=True).returns == [4] * 5

    policy, env = load_policy(run.dir), Cockpit(36)
    raw, cues = zip(*((env.reset(seed=seed)[0], env.cue) for seed in range(6)), strict=True)
    flat = make_env(run.config, seed=0).reset()[0]
    assert set(cues) == {0, 1}
    assert policy.act(list(raw)).tolist() == list(cues)
    np.testing.assert_equal(policy.values(raw[0]), policy.values(flat))
    assert [part.shape for part in policy.values(np.stack([flat] * 3))] == [(3, 2)] * 2


def test_multi_discrete_actions_are_learned_and_the_policy_gives_the_environments_own(config):
    policy = load_policy(fit(config("cue_envs:Levers-v0", LEARNS | {"optim.lr": 0.01})).dir)
    assert [policy.act(cue).tolist() for cue in (0, 1)] == [[0, 1], [1, -1]]


def test_a_minatar_run_resumes_exactly_and_warns_of_its_channels(config, capsys):
    settings = {"network.torso": "small_conv", "eval.max_episode_steps": 10}
    whole = fit(config("MinAtar/Seaquest", settings, "whole"))
    half = fit(config("MinAtar/Seaquest", settings | {"train.total_steps": 60}))
    resume(half.dir, {"train.total_steps": 90})
    assert_same_weights(weights(half.dir), weights(whole.dir))
    assert capsys.readouterr().err.count("env.channels") == 3


def test_stored_wrappers_need_trust_except_to_load_the_policy(config):
    run = fit(config(settings={"env.wrappers": ["gymnasium.wrappers:TimeAwareObservation"]}))
    with pytest.raises(InputError, match=r"env\.wrappers: gymnasium"):
        evaluate(run.dir, 1)
    assert len(evaluate(run.dir, 1, trust=True).returns) == 1
    assert load_policy(run.dir).values(np.zeros(5))[0].shape == (2,)


class CountsTurns(Callback):
    turns = 0

    def on_before_optimizer_step(self, *_):
        self.turns += 1

    def state_dict(self):
        return {"turns": self.turns}

    def load_state_dict(self, state):
        self.turns = state["turns"]


def test_a_run_from_a_function_resumes_exactly_when_it_is_given_again(config, tmp_path):
    make, counter = functools.partial(gym.make, "CartPole-v1"), CountsTurns()
    whole = fit(config(name="whole"))
    half = fit(config("Pong", {"train.total_steps": 60}), env=make, callbacks=[CountsTurns()])
    assert half.config.env.id == "python/make()"
    for refused in (evaluate, functools.partial(resume, overrides={"train.total_steps": 90})):
        with pytest.raises(InputError, match=r"came from a function, make\(\)"):
            refused(half.dir)

    resume(half.dir, {"train.total_steps": 90}, env=make, callbacks=[counter])

    assert_same_weights(weights(half.dir), weights(whole.dir))
    assert counter.turns == (90 - 40) // 4
    filmed = evaluate(half.dir, 2, env=make, video=tmp_path / "film.gif")
    assert filmed == evaluate(whole.dir, 2)
    with pytest.raises(InputError, match="takes no env="):
        evaluate(whole.dir, env=make)


def normalized():
    return gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({}, {"env": Cue()}, "must be a function"),
        ({}, {"callbacks": [CountsTurns]}, "not an instance"),
        ({"trainer.devices": 2}, {"env": Cue}, "several devices cannot receive"),
        ({}, {"env": normalized}, "network.normalize_inputs"),
        ({"env.id": "cue_envs:Licensed-v0", "env.count": 2}, {}, "^env.count needs"),
        ({"env.id": "cue_envs:Licensed-v0", "eval.env_count": 2}, {}, "^eval.env_count needs"),
    ],
)
def test_what_cannot_work_is_refused_before_a_folder_is_made(
    config, tmp_path, settings, arguments, cause
):
    with pytest.raises(InputError, match=cause):
        fit(config(settings=settings), **arguments)
    assert list(tmp_path.iterdir()) == []


def test_an_environment_that_exits_fails_the_run(config, tmp_path):
    with pytest.raises(RunError, match=r"failed in step\(\): SystemExit"):
        fit(config("cue_envs:Exits-v0"))
    assert record(tmp_path / "run")["status"] == "failed"


def test_a_failure_to_close_is_only_a_warning(config, capsys):
    assert record(fit(config("cue_envs:ClosesBadly-v0")).dir)["status"] == "finished"
    assert "warning: cue_envs:ClosesBadly-v0 failed in close()" in capsys.readouterr().err


class StopsEvaluation(RunCallback):
    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch

    def on_evaluation_start(self):
        self._monkeypatch.setattr(last_checkpoint, "stop_signal", lambda: 15)


def test_lending_the_only_instance_to_evaluations_changes_nothing(config, monkeypatch):
    plain = fit(config("cue_envs:Cue-v0", name="plain"))
    licensed = config("cue_envs:Licensed-v0", {"run.if_exists": "resume"})
    with monkeypatch.context() as patch, pytest.raises(Stopped):
        fit(licensed, callbacks=[StopsEvaluation(patch)])
    run = fit(licensed)
    assert_same_weights(weights(run.dir), weights(plain.dir))
    assert read_lines(run.dir / "evaluations.jsonl") == read_lines(plain.dir / "evaluations.jsonl")


def test_an_only_instance_that_cannot_be_saved_starts_a_new_episode_after_evaluating(config):
    run = fit(config("cue_envs:LicensedAndHidden-v0"))
    lines = read_lines(run.dir / "metrics.jsonl")
    assert {line["train/episode_steps"] for line in lines} == {4}
    assert len(read_lines(run.dir / "evaluations.jsonl")) == 2


def test_a_seed_repeats_an_evaluation_that_draws_from_the_global_generators(config):
    run = fit(config("cue_envs:PaysByChance-v0"))
    scores = []
    for seed in (1, 1, 2):
        np.random.seed(len(scores))
        scores.append(evaluate(run.dir, 2, seed=seed, trust=True))
        assert np.random.random() == np.random.RandomState(len(scores) - 1).random()
    assert scores[0] == scores[1] != scores[2]
