from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

from vdqn_lightning import load_config, make_env
from vdqn_lightning.core.errors import RunError
from vdqn_lightning.envs.factory import training_env


class Masked(gym.Env):
    """Its first step gives `mask`, and ends the episode as `ending` says."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(3)

    def __init__(self, mask, ending=None):
        self.info = {} if mask is None else {"action_mask": mask}
        self.ending = ending

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": [1, 0, 0]}

    def step(self, action):
        return 0, 0.0, self.ending == "terminated", self.ending == "truncated", self.info


gym.register("Masked-v0", Masked)


def masked_config(env_id, **settings):
    return load_config(overrides={"env": {"id": env_id, "action_mask": True, **settings}})


def mask_after_a_step(mask, ending=None, **settings):
    env = training_env(
        masked_config("Masked-v0", kwargs={"mask": mask, "ending": ending}, **settings)
    )
    env.reset(0)
    env.step(0)
    return env.action_mask.tolist()


def test_the_mask_is_that_of_the_current_observation():
    env, twin = training_env(masked_config("Taxi")), gym.make(taxi_id()).unwrapped
    env.reset(0)
    for action in np.random.default_rng(0).integers(6, size=30).tolist():
        assert env.action_mask.dtype == bool
        assert np.array_equal(env.action_mask, twin.action_mask(env.observation.argmax()))
        env.step(action)


def taxi_id():
    return max(name for name in gym.registry if name.startswith("Taxi-"))


def test_there_is_no_mask_unless_it_is_asked_for():
    env = training_env(load_config(overrides={"env.id": "Taxi"}))
    env.reset(0)
    assert env.action_mask is None


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (None, "gave no info"),
        ([1, 0], "each of the 3 actions"),
        ([0, 1, 2], "a 0 or a 1"),
        ("all", "a 0 or a 1"),
        ([0, 0, 0], "allows nothing"),
    ],
)
def test_a_faulty_mask_stops_the_run(mask, cause):
    with pytest.raises(RunError, match=cause):
        mask_after_a_step(mask)


@pytest.mark.parametrize("mask", [None, [], [0, 0, 0]])
def test_the_end_of_an_episode_needs_no_mask(mask):
    assert mask_after_a_step(mask, "terminated") == [True] * 3
    assert mask_after_a_step(mask, "truncated") == [True] * 3
    assert mask_after_a_step(mask, max_episode_steps=1) == [True] * 3


def test_a_mask_at_a_truncation_is_kept_for_the_bootstrap():
    assert mask_after_a_step([0, 1, 0], "truncated") == [False, True, False]


def test_make_env_passes_info_on():
    with closing(make_env(masked_config("Taxi"))) as env:
        twin = gym.make(taxi_id())
        for ours, theirs in (env.reset(seed=1), twin.reset(seed=1)), (env.step(0), twin.step(0)):
            np.testing.assert_equal(ours[-1], theirs[-1])
