"""`train.shift_pixels`. The tests of each engine have it among their settings too."""

import itertools

import numpy as np
import pytest
import torch
from runs import assert_same_run
from tiny import tiny_config
from training import train

from vdqn_lightning import InputError, fit, resume
from vdqn_lightning.agents.dqn.learner import DQN
from vdqn_lightning.agents.shifts import shifted

SHIFTS = {"env.id": "vdqn/Catch-v0", "train.shift_pixels": 2, "train.total_steps": 120}


def cropped(image, down, right, pixels=4):
    """As DrQ describes it: pad by repeating the edge, and cut out the first size."""
    padded = np.pad(image, ((0, 0), (pixels, pixels), (pixels, pixels)), "edge")
    return padded[:, pixels + down :, pixels + right :][:, : image.shape[1], : image.shape[2]]


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_shift_is_a_crop_of_the_padded_image(layout):
    rng = np.random.default_rng(0)
    images, offsets = rng.integers(256, size=(50, 3, 7, 10)), rng.integers(-4, 5, (50, 2))
    tensors = torch.tensor(images).contiguous(memory_format=layout), torch.tensor(offsets)
    found = shifted(*tensors, pixels=4)
    assert np.array_equal(found, list(map(cropped, images, *offsets.T)))


def test_each_image_of_a_batch_has_a_shift_of_its_own_within_the_limit(monkeypatch):
    offsets, loss, own_loss = [], DQN.loss, DQN.own_loss
    ramp = torch.arange(36, dtype=torch.uint8)
    places = torch.stack(torch.meshgrid(ramp, ramp, indexing="ij"))  # each pixel's row and column

    def with_places(learner, batch, *rest):
        images = (6 * places[:1] + places[1:] % 6).expand_as(batch.observation)
        return loss(learner, batch._replace(observation=images, next_observation=images), *rest)

    def note_offsets(learner, batch, **rest):
        for images in batch.observation, batch.next_observation:
            offsets.append([(n // 6 - 14, n % 6 - 2) for n in images[:, 0, 14, 14].tolist()])
        return own_loss(learner, batch, **rest)

    monkeypatch.setattr(DQN, "loss", with_places)
    monkeypatch.setattr(DQN, "own_loss", note_offsets)
    train(tiny_config(SHIFTS | {"network.noisy": True}))
    assert set(itertools.chain(*offsets)) == set(itertools.product(range(-2, 3), repeat=2))
    assert len(set(map(tuple, offsets))) == len(offsets) == 40


def test_shifts_resume_exactly(tmp_path):
    settings = SHIFTS | {"replay.beta_steps": 160, "checkpoint.every_steps": 0}
    fit(tiny_config(settings | {"train.total_steps": 160}, tmp_path / "whole"))
    fit(tiny_config(settings | {"train.total_steps": 80}, tmp_path / "parts"))
    resume(tmp_path / "parts", {"train.total_steps": 160})
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


def test_shifts_without_images_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"shift_pixels needs .* images.* shape \(4,\)"):
        fit(tiny_config({"train.shift_pixels": 1}, tmp_path / "run"))
