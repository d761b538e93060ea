"""Environments that are unusual, or that misbehave."""

import av
import gymnasium as gym
import numpy as np
import pytest
from cue_envs import Cue, Levers
from playing import environment, environment_from

from vdqn_lightning import InputError, RunError, load_config, make_env
from vdqn_lightning.envs.factory import evaluation_envs, training_envs
from vdqn_lightning.rollout.video import recording


def test_each_combination_of_a_multi_discrete_action_has_an_index():
    spec = environment("cue_envs:Levers-v0").spec
    actions = [spec.env_action(index).tolist() for index in range(spec.actions)]
    assert actions == [[0, -1], [0, 0], [0, 1], [1, -1], [1, 0], [1, 1]]


def test_make_env_takes_the_environments_own_multi_discrete_actions():
    env = make_env(load_config(), seed=0, env=Levers)
    cue = env.reset()[0].argmax()
    assert env.action_space == Levers.action_space
    assert env.step([cue, 1 - 2 * cue])[1] == 1
    for action in [0, 2], [0.5, 1]:
        with pytest.raises(ValueError, match="is not in MultiDiscrete"):
            env.step(action)


def test_make_env_passes_on_the_options_of_a_reset():
    ours, theirs = make_env(load_config("cartpole")), gym.make("CartPole-v1")
    arguments = {"seed": 1, "options": {"low": 0.1, "high": 0.2}}
    np.testing.assert_equal(ours.reset(**arguments), theirs.reset(**arguments))


@pytest.mark.parametrize(
    "given", [lambda: gym.make_vec("CartPole-v1", 2), gym.make_vec("CartPole-v1", 2, "sync")]
)
def test_a_vector_environment_is_refused_with_the_key_that_runs_several(given):
    with pytest.raises(InputError, match=r"Give one environment.*env\.count") as refusal:
        environment_from(given)
    assert "Shimmy" not in str(refusal.value)


def test_too_many_combinations_are_refused():
    def levers(*sizes):
        return type("Many", (Cue,), {"action_space": gym.spaces.MultiDiscrete(sizes)})

    assert environment_from(levers(32, 32)).spec.actions == 1024
    with pytest.raises(InputError, match="more than 1,024 combinations"):
        environment_from(levers(25, 41))


def test_ataris_ram_is_that_of_ale_pys_own_environment():
    plain = {"noop_max": 0, "fire_on_reset": False, "frame_stack": 1}
    env = environment("Breakout", {"env.kwargs": {"obs_type": "ram"}, "env.atari": plain})
    twin = gym.make("ale_py:ALE/Breakout-v5", obs_type="ram", repeat_action_probability=0)
    env.reset(0), twin.reset(seed=0)
    frames = [env.step(action).frame for action in (1, 2, 3)]
    assert env.spec.observation_shape == (128,)
    np.testing.assert_equal(frames, [twin.step(action)[0] for action in (1, 2, 3)])


def test_a_users_code_gets_seeds_that_fit_a_c_int_and_gymnasiums_keeps_the_whole_seed():
    seed = 2**31 + 5
    users, stock = environment_from(Cue), environment("CartPole-v1")
    wrapped = environment_from(lambda: type("Mine", (gym.Wrapper,), {})(gym.make("CartPole-v1")))
    for env, received in (users, 5), (wrapped, 5), (stock, seed):
        env.reset(seed)
        assert env.simulator.env.unwrapped.np_random_seed == received


class NoSeed(Cue):
    def reset(self):
        return 0


class NoInfo(Cue):
    def reset(self, **_):
        return np.zeros(2)


class FourValues(Cue):
    def step(self, action):
        return 0, 0.0, False, {}


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (NoSeed, "unexpected keyword argument 'seed'"),
        (NoInfo, r"did not return \(observation, info\)"),
        (FourValues, "expected 5, got 4"),
        (object, "Shimmy.*old Gym API"),
    ],
)
def test_the_old_gym_api_is_refused_with_the_cause(kind, cause):
    def play():
        env = environment_from(kind)
        env.reset(0), env.step(0)

    with pytest.raises((InputError, RunError), match=cause):
        play()


@pytest.mark.parametrize(
    ("make", "key"), [(training_envs, "env.count"), (evaluation_envs, "eval.env_count")]
)
def test_a_second_instance_that_cannot_be_made_names_its_setting_and_frees_the_first(make, key):
    config = load_config(overrides={"env.id": "cue_envs:Licensed-v0"})
    with pytest.raises(InputError, match=rf"(?s)^{key} needs several instances.*licence is in use"):
        make(config, 2)
    make(config, 1)[0].close()


@pytest.mark.parametrize("white", [1.0, True, 255.0, np.uint8(255)], ids=repr)
def test_a_tiny_picture_of_any_type_is_filmed_bright_and_sharp(white, tmp_path):
    board = np.indices((10, 10)).sum(0) % 2 == 1

    class Board(Cue):
        render_mode = "rgb_array"

        def render(self):
            return board[..., None].repeat(3, 2) * white

    with recording(tmp_path / "board.mp4") as record:
        record(environment_from(Board), 0)
    with av.open(tmp_path / "board.mp4") as video:
        picture = next(video.decode()).to_ndarray(format="gray")
    np.testing.assert_allclose(picture, 255 * board.repeat(32, 0).repeat(32, 1), atol=30)
