"""Gymnasium's environments and users' own."""

import re
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from odd_envs import BYTES
from playing import assert_restores_exactly, environment, random_actions, random_play
from tiny import assert_same_weights, read_lines, tiny_config, weights

import vdqn_lightning
from vdqn_lightning import InputError, RunError, load_config, make_env

IMAGE = BYTES.transpose(2, 0, 1)
ENCODED = {
    "float64": [0.125, -300.5],
    "int64": [-5, 70_000],
    "scalar": [0.5],
    "discrete": [0, 1, 0],
    "multi_discrete": [0, 1, 1, 0, 0],
    "multi_binary": [1, 0, 1],
    "tuple": [0, 1, 0.5, 999.25],
    "dict": [200, -0.25, 300],
    "channels_last": IMAGE,
    "channels_first": IMAGE,
    "gray": IMAGE[:1],
    "float_image": IMAGE / 256,
    "small_grid": IMAGE[:, :5, :5],
}


@pytest.mark.parametrize("kind", ENCODED)
def test_each_kind_of_observation_trains_and_reaches_the_batch_with_its_values(kind, tmp_path):
    brief = {"train.total_steps": 60, "eval.every_steps": 60, "eval.steps": 5}
    shows = {"env.id": "odd_envs:Shows-v0", "env.kwargs": {"kind": kind, "reward": 1}}
    config = tiny_config(brief | shows, tmp_path / "run")

    _, stored = random_play(config, 2)
    assert stored.observation[0].tolist() == np.asarray(ENCODED[kind]).tolist()

    run = vdqn_lightning.fit(config)
    assert read_lines(run.dir / "metrics.jsonl")[-1]["updates"] == 5
    assert read_lines(run.dir / "evaluations.jsonl")[0]["returns"] == [5]


@pytest.mark.slow
def test_actions_that_start_at_minus_one_arrive_as_such(tmp_path):
    config = tiny_config({"env.id": "odd_envs:Offset-v0", "optim.lr": 0.01}, tmp_path / "run")
    _, stored = random_play(config, 30)
    assert set(stored.reward.tolist()) == {-1, 0, 1}
    assert stored.reward.tolist() == (stored.action - 1).tolist()

    policy = vdqn_lightning.load_policy(vdqn_lightning.fit(config).dir / "checkpoints/last.ckpt")
    env = make_env(config, seed=0)
    observation, _ = env.reset()
    assert env.action_space == gym.spaces.Discrete(3, start=-1)
    assert {policy.act(observation, epsilon=1) for _ in range(50)} == {-1, 0, 1}
    assert policy.act(observation) == 1
    assert env.step(-1)[1] == -1
    with pytest.raises(ValueError, match="2 is not in Discrete"):
        env.step(2)


@pytest.mark.parametrize(
    ("env_id", "kwargs", "cause"),
    [
        ("CartPol-v1", {}, "Did you mean CartPole-v1"),
        ("CartPole-v7", {}, "Did you mean CartPole-v1"),
        ("ALE/SpaceInvader-v5", {}, "Did you mean .*SpaceInvaders"),
        ("Warlords", {}, "neither an Atari game"),
        ("Zzyzx-v0", {}, "my_module:MyEnv-v0"),
        ("odd_envs:Countr-v0", {}, "Did you mean Counter-v0"),
        ("odd_envs:Pong-v0", {}, "neither an Atari game"),
        ("CartPole-v1", {"gravity": 1}, "unexpected keyword argument 'gravity'"),
        ("odd_envs:Shows-v0", {"kind": "sequence"}, "not arrays of a fixed size"),
        ("odd_envs:Shows-v0", {"kind": "unusual"}, "not arrays of a fixed size"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_the_cause(env_id, kwargs, cause):
    with pytest.raises(InputError, match=cause):
        environment(env_id, {"env.kwargs": kwargs})


@pytest.mark.parametrize(
    ("kwargs", "cause"),
    [
        ({"kind": "not_bytes"}, r"outside Box.*uint8.*it holds"),
        ({"kind": "wrong_shape"}, r"shape \(3,\), not \(2,\)"),
        ({"kind": "nan"}, "observation outside.*it is NaN"),
        ({"kind": "float64", "reward": "nan"}, "reward that is NaN"),
        ({"kind": "float64", "reward": 1e39}, "reward that is NaN or infinite"),
    ],
)
def test_an_environment_that_breaks_its_word_is_stopped(kwargs, cause):
    env = environment("odd_envs:Shows-v0", {"env.kwargs": kwargs})
    with pytest.raises(RunError, match=cause):
        env.reset(0), env.step(0)


@pytest.mark.parametrize(
    ("env_id", "shape"),
    [
        ("cartpole-v1", (4,)),
        ("CartPole", (4,)),
        ("Blackjack-v1", (32 + 11 + 2,)),
        ("odd_envs:Boxing-v5", (1,)),
        ("odd_envs:boxing", (1,)),
    ],
)
def test_a_gymnasium_id_is_found_in_any_case_and_is_never_taken_for_a_cartridge(env_id, shape):
    assert environment(env_id).spec.observation_shape == shape


def test_the_documented_module_is_found_in_the_current_folder_and_restores(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/how-to/environments.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    Path("my_envs.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    assert_restores_exactly("my_envs:Corridor-v0", {}, before=3, after=60)


@pytest.mark.parametrize(
    ("overrides", "steps"),
    [
        ({}, 200),
        ({"env.max_episode_steps": 230}, 230),
        ({"env.max_episode_steps": 230, "eval.max_episode_steps": 7}, 7),
    ],
)
def test_the_time_limit_truncates_and_does_not_terminate(overrides, steps):
    env = make_env(load_config(overrides={"env.id": "MountainCar-v0"} | overrides), seed=0)
    env.reset()
    ends = [env.step(1)[2:4] for _ in range(steps)]
    assert ends == [(False, False)] * (steps - 1) + [(False, True)]


@pytest.mark.parametrize(
    "env_id",
    [
        "CartPole-v1",
        "MountainCar-v0",
        "Acrobot-v1",
        "vdqn/Catch-v0",
        "vdqn/DeepSea-v0",
        "odd_envs:SavedCounter-v0",
    ],
)
def test_an_environment_restores_in_mid_episode(env_id):
    assert_restores_exactly(env_id, {"env.max_episode_steps": 20}, before=13, after=40)


@pytest.mark.parametrize("env_id", ["odd_envs:Counter-v0", "odd_envs:WrappedCounter-v0"])
def test_an_environment_with_hidden_state_does_not_claim_to_restore(env_id):
    env = environment(env_id)
    env.reset(0)
    assert env.state_dict() is None


@pytest.mark.slow
def test_the_same_seed_gives_the_same_run_and_another_seed_another(tmp_path):
    first, again, other = (
        vdqn_lightning.fit(tiny_config({"seed": seed, "env.count": 2}, tmp_path / name)).dir
        for name, seed in (("first", 0), ("again", 0), ("other", 1))
    )
    assert_same_weights(weights(first), weights(again))
    assert read_lines(first / "evaluations.jsonl") == read_lines(again / "evaluations.jsonl")
    with pytest.raises(AssertionError):
        assert_same_weights(weights(first), weights(other))


def test_no_two_environments_share_a_stream_across_ranks_and_seeds():
    tags = []
    for seed in (0, 1):
        config = tiny_config({"env.id": "odd_envs:Counter-v0", "env.count": 4, "seed": seed})
        for rank in (0, 1):
            actor, _ = random_play(config, 1, rank, ranks=2)
            tags += [env.observation[0] for env in actor.envs]
    assert len(set(tags)) == len(tags) == 8


@pytest.mark.filterwarnings("ignore:.*(infinity|not having a spec)")
@pytest.mark.parametrize(
    "env_id", ["Pong", "CartPole-v1", "vdqn/Catch-v0", "vdqn/DeepSea-v0", "FrozenLake-v1"]
)
def test_make_env_passes_gymnasiums_checker(env_id):
    config = load_config(overrides={"env.id": env_id})
    check_env(make_env(config, seed=0))
    assert make_env(config).render() is None


def test_make_env_gives_cartpoles_own_episodes():
    ours, theirs = make_env(load_config("vdqn_cartpole"), seed=3), gym.make("CartPole-v1")
    for seed in (3, None):
        np.testing.assert_equal(ours.reset(), theirs.reset(seed=seed))
        for _ in range(8):
            np.testing.assert_equal(ours.step(1), theirs.step(1))


def test_make_env_plays_whole_atari_games_with_their_own_points():
    env = make_env(load_config(overrides={"env.id": "Qbert"}), seed=0, render_mode="rgb_array")
    assert env.reset()[0].shape == (4, 84, 84)
    assert env.render().shape == (210, 160, 3)
    twin = environment("Qbert")
    twin.reset(0)
    rewards = []
    for action in random_actions(twin, 1000):
        _, reward, terminated, _, _ = env.step(action)
        rewards.append(reward)
        assert not terminated
        if twin.step(action).life_lost:
            break
    assert len(rewards) < 1000
    assert max(rewards) >= 25
