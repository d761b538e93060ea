import numpy as np
import pytest
import torch
from cpu_graphs import DEVICES, graph_device
from tiny import tiny_config

from vdqn_lightning.accel.device_batches import DeviceBatches
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.replay.buffer import Replay
from vdqn_lightning.system.ranks import Ranks

STACKED = EnvSpec((1, 20, 20), "uint8", 3, stack=4)
SPECS = [STACKED, EnvSpec((3, 6, 5), "uint8", 3), EnvSpec((5,), "float32", 3)]
SETTINGS = {"env.count": 3, "loss.n_step": 3, "network.heads": 3, "train.batch_size": 7}


def assert_device_follows_host(device, spec, settings, ending_chance, steps):
    config, rng = tiny_config(SETTINGS | settings), np.random.default_rng(0)
    replay = Replay(config, spec, Ranks())
    batches = DeviceBatches.if_room(config, replay, graph_device(device))

    def frames(count):
        return rng.integers(256, size=(count, *spec.frame_shape)).astype(spec.dtype)

    ended = np.ones(3, bool)
    for step in range(steps):
        replay.begin_episodes(np.flatnonzero(ended), frames(ended.sum()))
        terminal, ended = rng.random(3) < 0.1, rng.random(3) < ending_chance
        replay.add(rng.integers(3, size=3), rng.normal(size=3), frames(3), terminal, ended)
        if step % 37 == 5:
            slots, weights = rng.integers(len(replay), size=(3, 7)), rng.random((3, 7), np.float32)
            expected = map(replay.batch, slots, weights)
            for found, wanted in zip(batches(slots, weights), expected, strict=True):
                on_host = Batch(*(tensor.cpu() for tensor in found))
                torch.testing.assert_close(on_host._asdict(), wanted._asdict(), rtol=0, atol=0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("ending_chance", [0.01, 0.9])  # many short episodes make the rings grow
def test_batches_equal_the_hosts_as_the_rings_wrap(device, spec, ending_chance):
    settings = {"replay.capacity": 1200, "train.total_steps": 10**6}
    assert_device_follows_host(device, spec, settings, ending_chance, steps=1500)


@pytest.mark.gpu
def test_frames_past_four_gigabytes_are_found():
    if torch.cuda.mem_get_info()[0] < 15e9:
        pytest.skip("needs 15 GB of free device memory")
    atari = EnvSpec((1, 84, 84), "uint8", 3, stack=4)
    settings = {"replay.capacity": 10**6, "train.total_steps": 10**6}
    assert_device_follows_host("cuda", atari, settings, 0.01, steps=100)


def test_frames_that_would_crowd_the_device_stay_on_the_host():
    config = tiny_config({"replay.capacity": 1_500_000, "train.total_steps": 10**7})
    replay = Replay(config, STACKED, Ranks())
    assert DeviceBatches.if_room(config, replay, graph_device("cpu")) is None  # 0.6 GB of 1.07
