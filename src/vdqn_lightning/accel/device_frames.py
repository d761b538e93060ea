"""An uncompressed copy of the frame store in a device's memory."""

import math

import numpy as np
import torch
from torch import Tensor

from vdqn_lightning.accel.cuda import Cuda
from vdqn_lightning.core.spec import Array
from vdqn_lightning.replay.frames import FrameStore

_UPLOAD_BYTES = 32 << 20
_GROWTH = 1.25


class DeviceFrames:
    """A ring of `length` frames for each stream, which grows if the store comes to hold more.

    It is only ever filled from the store, so a checkpoint has no need of it.
    """

    def __init__(self, store: FrameStore, length: int, cuda: Cuda) -> None:
        self._store, self._cuda = store, cuda
        self._upload_frames = math.ceil(_UPLOAD_BYTES / store.spec.frame_bytes)
        self._allocate(length)

    def _allocate(self, length: int) -> None:
        spec, streams = self._store.spec, len(self._store.spans())
        self._length = length
        self._ends = [0] * streams  # of what has been uploaded
        self.frames: Tensor = torch.empty(
            (streams * length, *spec.frame_shape),
            dtype=getattr(torch, spec.dtype),
            device=self._cuda.device,
        )

    def indices(self, streams: Array, numbers: Array) -> Array:
        """Where these frames lie in `frames`, until the next `catch_up`."""
        return np.asarray(streams.astype(np.int64) * self._length + numbers % self._length)

    def catch_up(self) -> None:
        spans = self._store.spans()
        if (longest := max(map(len, spans))) > self._length:
            del self.frames  # so that there are never two
            torch.cuda.empty_cache()
            self._allocate(math.ceil(_GROWTH * longest))
        new = []
        for stream, span in enumerate(spans):
            for number in range(max(span.start, self._ends[stream]), span.stop):
                new.append((stream, number))
                if len(new) == self._upload_frames:
                    self._upload(new)
                    new = []
        if new:
            self._upload(new)
        self._ends = [span.stop for span in spans]

    def _upload(self, new: list[tuple[int, int]]) -> None:
        indices, frames = (
            self._cuda.pinned(array).to(self._cuda.device, non_blocking=True)
            for array in (self.indices(*np.array(new).T), self._store.frames(new))
        )
        self.frames.index_copy_(0, indices, frames)
