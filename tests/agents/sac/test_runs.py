"""SAC through the commands and calls that DQN goes through."""

import av
import gymnasium as gym
import numpy as np
import pytest
import torch
from box_envs import EVERY_PART, SAC, Arm
from processes import finish, start_ranks
from runs import assert_same_run, command, record, untimed_metrics
from tiny import assert_same_weights, tiny_config

from vdqn_lightning import InputError, evaluate, fit, load_config, load_policy, make_env, resume

ARM = SAC | {"env.id": "box_envs:Arm-v0", "train.total_steps": 60, "eval.every_steps": 60}
WHOLE = {"low": [0, -2], "high": [3, 2], "dtype": "int64"}
FIXED_SCHEDULES = {"replay.beta_steps": 200, "optim.lr_decay_steps": 200}


def test_a_run_with_every_part_resumes_bit_for_bit(tmp_path):
    settings = EVERY_PART | FIXED_SCHEDULES
    fit(tiny_config(settings, tmp_path / "whole"))
    fit(tiny_config(settings | {"train.total_steps": 80}, tmp_path / "halves"))
    resume(tmp_path / "halves", {"train.total_steps": 200}, trust=True)
    assert_same_run(tmp_path / "whole", tmp_path / "halves")


def test_two_ranks_hold_identical_weights(tmp_path):
    settings = EVERY_PART | {"trainer": {"devices": 2, "callbacks": ["box_envs:SaveWeights"]}}
    finish(start_ranks(2, *command(tmp_path / "run", settings), cwd=tmp_path))
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert_same_weights(first, second)
    assert first["online.actor.log_temperature"] != 0


@pytest.mark.parametrize("kwargs", [{}, WHOLE, {"low": -1, "high": 3, "dtype": "float32"}])
def test_actions_arrive_in_the_boxs_own_units_shape_and_type(kwargs, tmp_path):
    made = []

    def arm():
        made.append(Arm(**kwargs))
        return made[-1]

    settings = ARM | {"trainer.precision": "bf16"}
    run = fit(tiny_config(settings, tmp_path / "run"), env=arm)
    space, taken = made[0].action_space, np.array(max((env.taken for env in made), key=len))
    margin = 0.15 * (space.high - space.low)
    assert (taken.min(0) <= space.low + margin).all()
    assert (taken.max(0) >= space.high - margin).all()

    policy, env = load_policy(run.dir), make_env(run.config, seed=0, env=arm)
    assert env.action_space == space
    observation, _ = env.reset()
    assert policy.act([observation] * 3).shape == (3, *space.shape)
    env.step(action := policy.act(observation))
    assert made[-1].taken[-1] == pytest.approx(action)
    with pytest.raises(ValueError, match="is not in Box"):
        env.step(space.high + 1)
    with pytest.raises(ValueError, match="no epsilon, c or mask"):
        policy.act(observation, epsilon=0.1)


def test_a_video_shows_the_values_and_the_policy_scores_as_it_does(tmp_path):
    run = fit(tiny_config(SAC | {"train.total_steps": 48}, tmp_path / "run"))
    filmed = evaluate(run.dir, 1, video=tmp_path / "film.mp4", show_values=True)
    assert filmed == evaluate(run.dir, 1)
    with av.open(tmp_path / "film.mp4") as film:
        assert [frame.width for frame in film.decode(video=0)] == [900] * 30


def test_the_reward_for_entropy_is_not_taken_for_divergence(tmp_path):
    def unpaid():
        return gym.wrappers.TransformReward(gym.make("Pendulum-v1"), lambda reward: 0)

    settings = {
        "loss.temperature": 100,
        "loss.target_entropy": 0.6,
        "optim.lr": 0.03,
        "train.update_every_steps": 2,
        "loss.sigma": "none",
        "train.target_sync_every_steps": 2,
    }
    run = fit(tiny_config(SAC | settings, tmp_path / "run"), env=unpaid)
    assert untimed_metrics(run.dir)[-1]["value/q_mean"] > 20
    assert "diverged_at" not in record(run.dir)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (SAC | {"env.id": "CartPole-v1"}, "discrete actions, but algorithm sac"),
        ({"env.id": "Pendulum-v1"}, "continuous actions.*Use algorithm sac"),
        (SAC | {"env.wrappers": ["gymnasium.wrappers:ClipAction"]}, "unbounded actions"),
        (ARM | {"env.kwargs": {"low": [0], "high": [3e38]}}, "unbounded actions"),
        (ARM | {"env.kwargs": {"low": [0] * 4097, "high": [1] * 4097}}, "4,097 values"),
        (SAC | {"network.quantiles": 5}, "network.quantiles is for algorithm dqn"),
        (SAC | {"eval.epsilon": 0.05}, "eval.epsilon is for algorithm dqn"),
        ({"explore.candidates": 2}, "explore.candidates is for algorithm sac"),
        (SAC | {"explore": {"candidates": 1, "rule": "thompson"}}, "explore.candidates is 1"),
    ],
)
def test_what_cannot_work_is_refused_by_name(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        fit(tiny_config(settings, tmp_path / "run"))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("task", ["pendulum", "mountain_car_continuous"])
def test_each_overlay_makes_its_method(task):
    methods = [load_config(task, *more) for more in ([], ["tddqn"], ["sac"], ["control"])]
    assert [config.label for config in methods] == ["V-SAC", "TD-SAC", "SAC", "Control"]
    assert [config.explore.candidates > 1 for config in methods] == [True, True, False, True]
    assert [config.explore.c > 0 for config in methods] == [True, True, False, False]
    assert load_config(task, "sac", "tddqn").explore.candidates == methods[0].explore.candidates
    with pytest.raises(InputError, match="baseline is sac"):
        load_config(task, "ddqn")
    with pytest.raises(InputError, match="baseline is ddqn"):
        load_config("cartpole", "sac", overrides={"env.id": methods[0].env.id})
