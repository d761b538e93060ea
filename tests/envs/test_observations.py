"""Observations of every kind of space: their values, their checks, and their storage."""

import dataclasses
import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from playing import environment_from

from vdqn_lightning import InputError, RunError
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.factory import warn_of_guesses
from vdqn_lightning.envs.raw_observations import ObservationReader
from vdqn_lightning.replay.frames import FrameStore

REAL = spaces.Box(-1, 1, (3,))
CAMERA = spaces.Box(0, 255, (40, 36, 3), np.uint8)
PLANES = spaces.Box(0, 1, (10, 10, 10), bool)
NESTED = spaces.Dict(
    [
        ("speed", REAL),
        ("camera", CAMERA),
        ("arm", spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(0, 9, (2,), np.int64)])),
        ("map", spaces.Box(0, 1, (5, 4), bool)),
        ("depth", spaces.Box(0, 5, (1, 6, 7))),
        ("table", spaces.Box(0, 5, (6, 7))),
        ("dials", spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[0, 1], [-2, 0]])),
        ("lamps", spaces.MultiBinary(3)),
        ("word", spaces.Text(4, charset="cab")),
        ("either", spaces.OneOf([spaces.Discrete(2), REAL])),
    ]
)
SPACES = {
    "nested": NESTED,
    "camera": CAMERA,
    "planes": PLANES,
    "real": REAL,
    "discrete": spaces.Discrete(4, start=1),
    "tuple": spaces.Tuple([REAL]),
    "hand": spaces.Tuple([spaces.Discrete(32), spaces.Discrete(3000)]),
}


class Shows(gym.Env):
    """Shows the given observations in turn."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, observations):
        self.observation_space, self._observations = space, iter(observations)

    def reset(self, *, seed=None, options=None):
        return next(self._observations), {}


def showing(space, *observations, channels="last"):
    return environment_from(lambda: Shows(space, observations), {"env.channels": channels})


def samples(space, count):
    space.seed(0)
    return [space.sample() for _ in range(count)]


def frames_of(space, observations):
    env = showing(space, *observations)
    return env.spec, np.stack([env.reset() for _ in observations])


def test_a_nested_observation_becomes_gymnasiums_flat_vector():
    observations = samples(NESTED, 8)
    _, frames = frames_of(NESTED, observations)
    assert np.array_equal(frames, np.float32([spaces.flatten(NESTED, o) for o in observations]))


def test_the_images_of_a_dict_are_found_and_a_small_table_is_none():
    images = showing(NESTED, channels="auto").spec.images
    assert [(image.planes, image.scale, image.fits_bytes) for image in images] == [
        ((3, 40, 36), 1 / 255, True),
        ((1, 5, 4), 1, True),
        ((1, 6, 7), 1, False),
    ]


@pytest.mark.parametrize(
    ("space", "observation", "cause"),
    [
        (spaces.Discrete(2), -1, r"outside Discrete\(2\).*holds -1"),
        (spaces.Discrete(2, start=1), np.int64(3), "outside.*holds 3"),
        (spaces.Discrete(2), 0.5, "outside.*holds 0.5"),
        (spaces.Discrete(2), [0, 1], r"has shape \(2,\)"),
        (spaces.MultiDiscrete([2, 3]), [2, 0], r"MultiDiscrete\(\[2 3\]\).*holds 2"),
        (spaces.MultiBinary(2), [0, 2], "holds 2"),
        (spaces.Box(0, 1, (2,), bool), [0, 2], "holds 2"),
        (spaces.Box(0, 9, (1,), np.uint8), np.uint8([10]), "holds 10"),
        (spaces.Box(0, 1, (99,)), np.full(99, np.inf), "NaN or infinite"),
        (REAL, [0, 0, 1e39], "NaN or infinite"),
        (REAL, "far", "could not convert.*'far'"),
        (spaces.Dict(view=REAL), {"view": [0, 0]}, r"\['view'\].* has shape \(2,\), not \(3,\)"),
        (spaces.Dict(view=REAL), {}, r"entry \['view'\].*KeyError"),
        (spaces.Tuple([REAL]), ([0, 0, 0], 1), "outside Tuple.*it has 2 entries"),
        (spaces.Dict(a=spaces.Tuple([spaces.Discrete(2)])), {"a": (2,)}, r"\['a'\]\[0\].*holds 2"),
        (spaces.Dict(word=NESTED["word"]), {"word": "abd"}, r"\['word'\] outside Text.*'d'"),
        (NESTED["either"], (0, -1), "outside.*holds -1"),
    ],
)
def test_a_faulty_observation_stops_the_run_and_is_named(space, observation, cause):
    with pytest.raises(RunError, match=cause):
        showing(space, observation).reset()


def test_floats_may_leave_their_bounds_and_a_single_one_may_be_a_plain_number():
    assert showing(REAL, [7, -7, 0]).reset().tolist() == [7, -7, 0]
    assert showing(spaces.Dict(a=spaces.Box(0, 1, (1,))), {"a": 7.0}).reset().tolist() == [7]


def test_an_entry_that_cannot_be_flattened_is_named_with_the_wrapper_that_drops_it():
    with pytest.raises(InputError, match=r"entry \['mission'\].*FilterObservation"):
        showing(spaces.Dict(view=REAL, mission=spaces.Space()))


def test_a_space_nested_too_deep_is_refused():
    space = REAL
    for _ in range(33):
        space = spaces.Tuple([space])
    with pytest.raises(InputError, match="more than 32 deep"):
        showing(space)


@pytest.mark.parametrize(
    ("channels", "axes"), [("auto", (0, 1, 2)), ("first", (0, 1, 2)), ("last", (2, 0, 1))]
)
def test_channels_that_could_be_at_either_end_are_a_warning_unless_chosen(channels, axes, capsys):
    (planes,) = samples(PLANES, 1)
    env = showing(PLANES, planes, channels=channels)
    warn_of_guesses(env)
    assert np.array_equal(env.reset(), planes.transpose(axes))
    assert ("env.channels" in capsys.readouterr().err) == (channels == "auto")


@pytest.mark.parametrize(
    ("shape", "warns"), [((7, 7, 20), True), ((7, 7, 3), False), ((4, 84, 84), False)]
)
def test_a_square_with_many_channels_is_a_warning_too(shape, warns, capsys):
    warn_of_guesses(showing(spaces.Box(0, 1, shape), channels="auto"))
    assert ("env.channels" in capsys.readouterr().err) == warns


@pytest.mark.parametrize(
    ("kind", "most_bytes"), [("planes", 125), ("discrete", 1), ("hand", 50), ("nested", 4900)]
)
def test_the_store_packs_frames_and_gives_them_back_whole(kind, most_bytes):
    spec, frames = frames_of(SPACES[kind], samples(SPACES[kind], 6))
    store, restored = FrameStore(spec, np.zeros(2)), FrameStore(spec, np.zeros(2))
    streams = np.arange(6) % 2
    numbers = np.array(store.extend(streams, frames))
    restored.load_state_dict(store.state_dict())

    assert max(map(len, store.state_dict()["frames"][0])) <= most_bytes
    assert np.array_equal(restored.observations(streams, numbers[None, :, None]), frames)
    assert np.array_equal(restored.frames([(1, 0), (0, 2)]), frames[[1, 4]])


@pytest.mark.parametrize("kind", SPACES)
def test_a_policy_reads_raw_and_prepared_observations_one_by_one_or_in_batches(kind):
    space, count = SPACES[kind], 4  # as many as the one-hot vector of "discrete" is long
    raw = samples(space, count)
    spec, frames = frames_of(space, raw)
    stored = json.loads(json.dumps(spec.raw))
    read = ObservationReader(EnvSpec.from_dict(dataclasses.asdict(spec) | {"raw": stored}))
    vectorized = gym.vector.utils.create_empty_array(space, count)
    vectorized = gym.vector.utils.concatenate(space, raw, vectorized)

    for given in (raw[0], frames[0]):
        np.testing.assert_equal(read(given), (frames[:1], False))
    for given in (raw, vectorized, frames):
        np.testing.assert_equal(read(given), (frames, True))


def test_a_policy_names_the_fault_in_a_raw_observation():
    read = ObservationReader(showing(spaces.Dict(view=REAL)).spec)
    with pytest.raises(
        ValueError, match=r"shape \(3,\), as make_env.*\['view'\].* has shape \(2,\)"
    ):
        read({"view": [0, 0]})
