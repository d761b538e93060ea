"""`train.shift_pixels`: the random shifts of DrQ (Kostrikov et al., 2021)."""

import torch
from torch import Tensor

from vdqn_lightning.core.batch import Batch, StepInputs


def with_shifted_images(batch: Batch, inputs: StepInputs, pixels: int) -> tuple[Batch, StepInputs]:
    """The noise ends with the offsets, and the inputs that come back no longer hold them."""
    size = len(batch.action)
    noise, offsets = inputs.noise.split([len(inputs.noise) - 4 * size, 4 * size])
    first, second = offsets.long().view(2, size, 2)
    batch = batch._replace(
        observation=shifted(batch.observation, first, pixels),
        next_observation=shifted(batch.next_observation, second, pixels),
    )
    return batch, inputs._replace(noise=noise)


def shifted(images: Tensor, offsets: Tensor, pixels: int) -> Tensor:
    """Moves [batch, channels, height, width] up and left by [batch, 2], each within ±`pixels`.

    Edge pixels fill in. It picks whole rows, which compiles to faster code than single pixels.
    """
    count, channels, height, width = images.shape
    rows = images.permute(0, 2, 3, 1).flatten(2)
    left, right = (
        edge.repeat(1, 1, pixels) for edge in (rows[..., :channels], rows[..., -channels:])
    )
    # Each row at each of its shifts: [batch, height, 2 × pixels + 1, width × channels].
    choices = torch.cat([left, rows, right], 2).unfold(2, width * channels, channels)
    image, row = (torch.arange(n, device=images.device) for n in (count, height))
    down, across = offsets[:, :1], offsets[:, 1:]
    picked = choices[image[:, None], (row + down).clamp(0, height - 1), across + pixels]
    return picked.unflatten(2, (width, channels)).permute(0, 3, 1, 2)
