"""Observations as deviations from their running mean."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vdqn_lightning.core.spec import Array
from vdqn_lightning.system.transfer import send

MAX_DEVIATIONS = 10.0  # bounds the first change of a feature that has been constant so far
_MIN_DEVIATION = 1e-8


class Normalizer(nn.Module):
    """Only `observe` changes it, so evaluation and a loaded policy see what training saw.

    With `per_image`, an image is measured against its own pixels, and nothing is observed.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, shape: tuple[int, ...], per_image: bool = False) -> None:
        super().__init__()
        self._per_image = per_image and len(shape) == 3
        # The count, the mean and the sum of squared deviations. They stay on the host in float64,
        # which not every device has.
        self._moments = np.zeros((3, *shape))
        self.register_buffer("mean", torch.zeros(shape), persistent=False)
        self.register_buffer("scale", torch.ones(shape), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if self._per_image:
            return functional.layer_norm(x.float(), x.shape[1:])
        return ((x - self.mean) * self.scale).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)

    def observe(self, observations: Array) -> None:
        """Welford's update, for a batch [n, *shape]."""
        if self._per_image:
            return
        count, mean, squares = self._moments
        count += len(observations)
        before = observations - mean
        mean += before.sum(0) / count
        squares += (before * (observations - mean)).sum(0)
        self._publish()

    def _publish(self) -> None:
        count, mean, squares = self._moments
        if count.all():
            deviation = np.sqrt(np.maximum(squares / count, _MIN_DEVIATION**2))
            send(mean.astype(np.float32), self.mean)
            send((1 / deviation).astype(np.float32), self.scale)

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(self._moments.copy())

    def set_extra_state(self, state: Tensor) -> None:
        self._moments[...] = state.cpu().numpy()
        self._publish()
