from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from playing import random_play
from tiny import tiny_config

from vdqn_lightning import VDQNModule, fit, load_config, load_policy, make_env
from vdqn_lightning.core.errors import RunError
from vdqn_lightning.envs.factory import evaluation_env, training_env
from vdqn_lightning.envs.gym.function import using, with_function


class Masked(gym.Env):
    """Its first step gives `mask`, and ends the episode as `ending` says."""

    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Discrete(3)

    def __init__(self, mask, ending=None, shows=0):
        self.shows = shows
        self.info = {} if mask is None else {"action_mask": mask}
        self.ending = ending

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": [1, 0, 0]}

    def step(self, action):
        ends = self.ending == "terminated", self.ending == "truncated"
        return self.shows, 0.0, *ends, self.info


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
def test_a_true_end_needs_no_mask(mask):
    assert mask_after_a_step(mask, "terminated") == [True] * 3


@pytest.mark.parametrize("mask", [None, [], [0, 0, 0]])
def test_a_truncation_with_no_mask_keeps_that_of_the_same_observation(mask):
    assert mask_after_a_step(mask, "truncated") == [True, False, False]
    assert mask_after_a_step(mask, max_episode_steps=1) == [True, False, False]


class CostsOne(Masked):
    """Only action 0 is ever allowed, and every second step is a truncation with no mask."""

    def __init__(self):
        self.steps = 0

    def step(self, action):
        self.steps += 1
        last = self.steps % 2 == 0
        return 0, -1.0, False, last, {} if last else {"action_mask": [1, 0, 0]}


@pytest.mark.slow
def test_q_never_learns_from_a_forbidden_action_at_a_truncation(tmp_path):
    settings = {"env.action_mask": True, "loss.gamma": 0.9, "loss.sigma": "none"}
    settings |= {"network.dueling": False, "optim.lr": 0.01, "eval.every_steps": 0}
    settings |= {"train.total_steps": 600, "train.update_every_steps": 1}
    settings |= {"train.target_sync_every_steps": 8}
    run = fit(tiny_config(settings, tmp_path / "run"), env=CostsOne)
    assert load_policy(run.dir).values(0)[0][0] == pytest.approx(-1 / (1 - 0.9), abs=0.2)


def test_a_truncation_whose_mask_cannot_be_known_stops_training_but_not_an_evaluation():
    config = masked_config("Masked-v0", kwargs={"mask": None, "ending": "truncated", "shows": 1})
    training, evaluation = training_env(config), evaluation_env(config)
    training.reset(0), evaluation.reset(0)
    assert evaluation.step(0).truncated
    with pytest.raises(RunError, match="after a truncated one, Q still learns"):
        training.step(0)


class Levers(Masked):
    def __init__(self, mask, sizes):
        super().__init__(mask)
        self.action_space = gym.spaces.MultiDiscrete(sizes)

    def reset(self, *, seed=None, options=None):
        return 0, self.info


def levers(mask, sizes):
    return make_env(masked_config("Masked-v0"), env=lambda: Levers(mask, sizes))


@pytest.mark.parametrize(
    ("sizes", "mask", "allowed"),
    [
        ((2, 2), (np.int8([0, 1]), np.int8([1, 0])), [[1, 0]]),
        ((2, 2), np.int8([[0, 1], [1, 0]]), [[0, 1], [1, 0]]),
        ((2, 3), ([0, 1], [1, 0, 1]), [[1, 0], [1, 2]]),
        ((2, 3), [0, 1, 1, 0, 1], [[1, 0], [1, 2]]),
        ((2, 3), np.int8([[0, 0, 0], [1, 0, 1]]), [[1, 0], [1, 2]]),
        ((2, 3), [0, 0, 0, 1, 0, 1], [[1, 0], [1, 2]]),
        ((2, 2, 2), [1, 0, 0, 1, 1, 1], [[0, 1, 0], [0, 1, 1]]),
    ],
)
def test_each_form_of_a_multi_discrete_mask_is_obeyed_in_training_and_by_a_policy(
    sizes, mask, allowed
):
    config = tiny_config({"env.action_mask": True})
    with using(make := lambda: Levers(mask, sizes), (config := with_function(config, make)).env.id):
        actor, stored = random_play(config, 30)
        policy = VDQNModule(config).learner.policy()
    taken = {tuple(actor.envs[0].spec.env_action(a).tolist()) for a in stored.action.tolist()}
    assert taken == set(map(tuple, allowed))
    for given in (mask, levers(mask, sizes).reset()[1]["action_mask"]):
        assert {tuple(policy.act(0, epsilon=1, mask=given)) for _ in range(30)} == taken
    assert set(map(tuple, policy.act([0] * 30, epsilon=1, mask=[mask] * 30))) == taken


def test_a_flat_mask_that_has_two_readings_is_refused_with_the_other_forms():
    with pytest.raises(RunError, match=r"either the parts or.*a tuple.*table of shape \(2, 2\)"):
        levers([0, 1, 1, 0], (2, 2)).reset()


def test_a_mask_at_a_truncation_is_kept_for_the_bootstrap():
    assert mask_after_a_step([0, 1, 0], "truncated") == [False, True, False]


def test_make_env_passes_info_on():
    with closing(make_env(masked_config("Taxi"))) as env:
        twin = gym.make(taxi_id())
        for ours, theirs in (env.reset(seed=1), twin.reset(seed=1)), (env.step(0), twin.step(0)):
            np.testing.assert_equal(ours[-1], theirs[-1])
