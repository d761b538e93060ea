"""What a policy makes of observations that could be read in two ways, and of masks."""

import numpy as np
import pytest
from gymnasium import spaces
from tiny import tiny_config

from vdqn_lightning import fit, load_policy
from vdqn_lightning.agents import make_learner, make_network
from vdqn_lightning.core.spec import ActionBox, EnvSpec
from vdqn_lightning.envs.raw_observations import ObservationReader, describe_space

CUBE = np.arange(512).reshape(8, 8, 8)
TURNED = CUBE.transpose(2, 0, 1)


def reader(space, shape, channels="last"):
    raw = {"space": describe_space(space), "channels": channels}
    return ObservationReader(EnvSpec(shape, "float32", 2, raw=raw))


def test_whole_numbers_are_a_batch_of_states_and_floats_are_one_hot():
    read, states = reader(spaces.Discrete(16), (16,)), [0] * 15 + [1]
    for batch in (states, np.array(states)):
        np.testing.assert_equal(read(batch), (np.eye(16)[states], True))
    np.testing.assert_equal(read(np.float32(states)), ([states], False))


def test_the_type_of_a_cube_tells_where_its_channels_are():
    read = reader(spaces.Box(0, 512, (8, 8, 8), np.float64), (8, 8, 8))
    for given in (np.float64(CUBE), np.float32(TURNED)):
        np.testing.assert_equal(read(given), (TURNED[None], False))


@pytest.mark.parametrize("given", [np.float32(CUBE), np.float32([CUBE, CUBE]), CUBE.tolist()])
def test_a_cube_whose_type_does_not_tell_is_refused_until_the_caller_says(given):
    space = spaces.Box(0, 512, (8, 8, 8))
    read = reader(space, (8, 8, 8))
    with pytest.raises(ValueError, match="raw=True or raw=False"):
        read(given)
    np.testing.assert_equal(read(given, raw=True)[0][0], TURNED)
    np.testing.assert_equal(read(given, raw=False)[0][0], CUBE)
    np.testing.assert_equal(reader(space, (8, 8, 8), "first")(given)[0][0], CUBE)


@pytest.mark.parametrize("algorithm", ["dqn", "sac"])
def test_a_policy_asks_which_cube_it_is_given(algorithm):
    box = ActionBox((0,), (1,), (1,), "float32") if algorithm == "sac" else None
    raw = {"space": describe_space(spaces.Box(0, 1, (8, 8, 8))), "channels": "last"}
    spec = EnvSpec((8, 8, 8), "float32", 1 if box else 5, box=box, raw=raw)
    config = tiny_config({"algorithm": algorithm})
    policy = make_learner(config, make_network(config, spec)).policy()
    cube, turned = np.float32(CUBE / 512), np.float32(TURNED / 512)
    with pytest.raises(ValueError, match="raw=True or raw=False"):
        policy.act(cube)
    assert policy.act(cube, raw=True) == policy.act(turned, raw=False)
    np.testing.assert_equal(policy.values(cube, raw=True), policy.values(turned, raw=False))
    assert np.all(policy.values(cube, raw=True)[0] != policy.values(cube, raw=False)[0])
    assert len(policy.alternatives(turned)[0]) == (7 if box else 5)


def test_the_policy_of_a_run_with_masks_needs_one(tmp_path):
    taxi = {"env.id": "Taxi", "env.action_mask": True, "train.total_steps": 40}
    policy = load_policy(fit(tiny_config(taxi | {"eval.every_steps": 0}, tmp_path / "run")).dir)
    with pytest.raises(ValueError, match=r"env\.action_mask.*mask="):
        policy.act(7)
    q, _ = policy.values(7)
    assert policy.act(7, mask=q < q.max()) == q.argsort()[-2]
    assert policy.act([7, 7], mask=np.eye(6)[[4, 1]]).tolist() == [4, 1]
