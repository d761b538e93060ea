"""What a policy makes of observations that could be read in two ways, and of masks."""

import numpy as np
import pytest
from gymnasium import spaces

from vdqn_lightning.core.spec import EnvSpec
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
