"""`train.shift_pixels`: the random shifts of DrQ (Kostrikov et al., 2021)."""

import torch
from torch import Tensor

from vdqn_lightning.core.batch import Batch, StepInputs


def with_shifted_images(batch: Batch, inputs: StepInputs) -> tuple[Batch, StepInputs]:
    """The noise ends with the offsets, and the inputs that come back no longer hold them."""
    size = len(batch.action)
    noise, offsets = inputs.noise.split([len(inputs.noise) - 4 * size, 4 * size])
    first, second = offsets.long().view(2, size, 2)
    batch = batch._replace(
        observation=shifted(batch.observation, first),
        next_observation=shifted(batch.next_observation, second),
    )
    return batch, inputs._replace(noise=noise)


def shifted(images: Tensor, offsets: Tensor) -> Tensor:
    """Moves [batch, channels, height, width] up and left by [batch, 2]. Edge pixels fill in."""
    count, channels, height, width = images.shape
    image, row, column = (torch.arange(n, device=images.device) for n in (count, height, width))
    rows = (row + offsets[:, :1]).clamp(0, height - 1)
    columns = (column + offsets[:, 1:]).clamp(0, width - 1)
    sources = ((image[:, None] * height + rows) * width)[:, :, None] + columns[:, None, :]
    pixels = images.permute(0, 2, 3, 1).reshape(-1, channels).index_select(0, sources.flatten())
    return pixels.view(count, height, width, channels).permute(0, 3, 1, 2)
