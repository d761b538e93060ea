"""The instances in which an evaluation plays, and their arguments."""

import json
from contextlib import closing

import psutil
import pytest
from lightning.pytorch.callbacks import LambdaCallback
from tiny import read_lines, tiny_config

from vdqn_lightning import InputError, evaluate, fit, load_policy, make_env
from vdqn_lightning.cli import evaluate as evaluate_command
from vdqn_lightning.envs.factory import evaluation_env, training_env
from vdqn_lightning.rollout.evaluation import opened_envs, play_evaluation

BRIEF = {"train.total_steps": 44, "eval.every_steps": 44, "eval.episodes": 6}
LEVELS = BRIEF | {"env.id": "plain_envs:Level", "env.kwargs": {"level": 1, "bonus": 10}}
VIEW = "minigrid.wrappers:ImgObsWrapper"
RESEED = {"class_path": "minigrid.wrappers:ReseedWrapper", "init_args": {"seeds": [1, 2, 3]}}


@pytest.mark.parametrize(
    ("name", "returns"), [("Course", [0, 1, 2, 3, 4, 5]), ("SlowCourse", [0, 0, 0, 0, 1, 1])]
)
def test_episodes_that_come_in_order_are_played_in_one_instance(name, returns, tmp_path):
    settings = BRIEF | {"env.id": f"plain_envs:{name}", "eval.env_count": 6}
    run = fit(tiny_config(settings, tmp_path / "run"))
    assert read_lines(run.dir / "evaluations.jsonl")[0]["returns"] == returns
    assert evaluate(run.dir, 6, trust=True).returns == returns


@pytest.mark.parametrize(
    ("env_id", "wrappers", "count"),
    [
        ("plain_envs:Dice", [], 3),
        ("MiniGrid-DoorKey-5x5-v0", [VIEW], 3),
        ("MiniGrid-DoorKey-5x5-v0", [RESEED, VIEW], 1),
    ],
)
@pytest.mark.filterwarnings("ignore:.*A seed has been passed")
def test_several_instances_play_where_the_seed_fixes_the_episode(env_id, wrappers, count):
    with opened_envs(tiny_config({"env.id": env_id, "env.wrappers": wrappers}), 3) as envs:
        assert len(envs) == count


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels") / "run"
    return fit(tiny_config(LEVELS | {"eval.env_kwargs.level": 2}, folder))


def test_evaluations_and_make_env_get_their_own_arguments_and_training_does_not(run):
    last = read_lines(run.dir / "metrics.jsonl")[-1]
    assert (last["train/episode_return"], last["eval/return_mean"]) == (11, 12)
    env = make_env(run.config)
    env.reset()
    assert env.step(0)[1] == 12


@pytest.mark.parametrize(("given", "score"), [(None, 12), ({"bonus": 20}, 22), ({}, 11)])
def test_evaluate_lays_its_arguments_over_the_runs(run, given, score):
    assert evaluate(run.dir, 1, env_kwargs=given, trust=True).returns == [score]


def test_the_command_takes_arguments(run, capsys):
    evaluate_command.main([str(run.dir), "--env_kwargs", "{level: 5}", "--json", "--trust"])
    assert json.loads(capsys.readouterr().out)["return_mean"] == 15


def test_what_fit_returns_stands_for_its_folder(run):
    assert evaluate(run, 1, trust=True).returns == [12]
    assert load_policy(run).values(0)[0].tolist() == load_policy(run.dir).values(0)[0].tolist()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"eval.env_kwargs.levle": 2}, "eval.env_kwargs.*unexpected keyword argument 'levle'"),
        ({"eval.env_kwargs.cells": 9}, r"eval.env_kwargs.*was Discrete\(5, 0\) and is Discrete\(9"),
        ({"eval.env_kwargs.max_episode_steps": 9}, "eval.env_kwargs.*cannot hold the time limit"),
        ({"eval.env_kwargs.level": 2, "env.kwargs.alone": True}, "env_kwargs needs a second"),
        (
            {"env.max_episode_steps": 5, "eval.max_episode_steps": 9, "env.kwargs.alone": True},
            "eval.max_episode_steps needs a second",
        ),
    ],
)
def test_an_evaluation_that_cannot_be_played_is_refused_before_training(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        fit(tiny_config(LEVELS | settings, tmp_path / "run"))
    assert list(tmp_path.iterdir()) == []


def test_a_borrowed_instance_has_the_evaluations_shorter_limit():
    config = tiny_config({"env.id": "plain_envs:Ring-v0", "eval.max_episode_steps": 2})
    (training := training_env(config)).reset(0)
    with training.lent() as env:
        env.reset(0)
        assert [env.step(0).truncated for _ in range(2)] == [False, True]


def test_an_atari_game_is_evaluated_with_its_own_arguments():
    def first_frame(make, settings):
        with closing(make(tiny_config({"env.id": "Breakout"} | settings))) as env:
            return env.reset(0).tobytes()

    narrow_paddle = first_frame(training_env, {"env.kwargs.difficulty": 1})
    assert first_frame(evaluation_env, {"eval.env_kwargs.difficulty": 1}) == narrow_paddle
    assert first_frame(training_env, {"eval.env_kwargs.difficulty": 1}) != narrow_paddle


def test_ataris_evaluations_keep_their_workers_and_score_as_new_emulators_would(tmp_path):
    def child_ids():
        return {child.pid for child in psutil.Process().children()}

    before, children = child_ids(), []
    note = LambdaCallback(on_validation_end=lambda *_: children.append(child_ids()))
    settings = {"env.id": "Breakout", "env.workers": 1, "network.torso": "mlp", "eval.epsilon": 1}
    settings |= {"train.total_steps": 44, "eval.every_steps": 22, "eval.episodes": 4}
    run = fit(tiny_config(settings, tmp_path / "run"), callbacks=[note])
    assert children[0] == children[1]
    assert len(children[0] - before) == 4  # training's worker, evaluation's, and their watchdogs
    assert child_ids() == before
    envs = [evaluation_env(run.config)]
    anew = play_evaluation(load_policy(run), envs, run.config.eval, seed=0, evaluation=2)
    assert read_lines(run.dir / "evaluations.jsonl")[1]["returns"] == anew.returns != [0] * 4
