from collections import Counter, OrderedDict, deque, namedtuple

import numpy as np
import pytest
import torch

from vdqn_lightning import RunError
from vdqn_lightning.runs import serialization


@pytest.fixture
def round_trip(tmp_path):
    def round_trip(value):
        serialization.write(tmp_path / "state.pt", value)
        return serialization.unpack(torch.load(tmp_path / "state.pt", weights_only=True))

    return round_trip


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**127, -0.0, float("inf"), "σ", (1, [2])],
        [b"", b"\x00\xff", {3}, deque([1, 2], maxlen=5)],
        {b"\xff": 1, (np.int64(1), b"x"): 2, np.float32(0.5): 3},
        {"__vdqn__": "array"},
        [OrderedDict({2: b"", 1: None}), OrderedDict({(2,): 0}), Counter("aab"), Counter([(1,)])],
        [np.float32(0.1), np.bool_(True), np.uint64(2**64 - 1), np.str_("a")],
        [np.zeros((0, 3), np.uint32), np.array(7), np.array(["ab", "c"]), np.array([1j])],
        [np.arange(12, dtype=">i2").reshape(3, 4).T[::2], np.broadcast_to(np.float16(1), (2, 2))],
        torch.tensor([1.5], dtype=torch.bfloat16),
    ],
)
def test_values_come_back_with_their_types(round_trip, value):
    assert repr(round_trip(value)) == repr(value)


def test_arrays_come_back_writable(round_trip):
    array = round_trip(np.zeros(2))
    array += 1
    assert array.tolist() == [1, 1]


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_generator_goes_on_where_it_was(round_trip, bits):
    generator = np.random.Generator(bits(0))
    generator.random(3, np.float32)
    assert round_trip(generator).random(5).tolist() == generator.random(5).tolist()


@pytest.mark.parametrize("value", [print, np.array([None]), namedtuple("Point", "x")(1)])
def test_what_only_code_could_restore_is_refused_when_saving(value):
    with pytest.raises(RunError, match=f"holds a {type(value).__name__}"):
        serialization.pack({"deep": [value]})


def test_a_network_and_its_optimizer_go_on_exactly(round_trip):
    def build():
        network = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
        return network, torch.optim.Adam(network.parameters(), 0.1)

    def learn(network, optimizer):
        optimizer.zero_grad()
        (network(torch.arange(8.0).view(4, 2)) - 1).pow(4).sum().backward()
        optimizer.step()

    first, second = build(), build()
    learn(*first)
    states = [part.state_dict() for part in first]
    restored = round_trip(states)
    assert repr(restored) == repr(states)
    assert restored[0]._metadata == states[0]._metadata
    for part, state in zip(second, restored, strict=True):
        part.load_state_dict(state)
    learn(*first), learn(*second)
    torch.testing.assert_close(second[0].state_dict(), first[0].state_dict(), rtol=0, atol=0)
