"""Frames, each stored once and compressed."""

from typing import Any

import cv2
import lz4.block
import numpy as np

from vdqn_lightning.core.spec import Array, EnvSpec

_COMPRESS_FROM_BYTES = 256
RELEASE_EVERY_FRAMES = 256  # dropping a list's head moves the rest, so it is done in bulk


def encode(frame: Array) -> bytes:
    if frame.nbytes < _COMPRESS_FROM_BYTES:
        return frame.tobytes()
    return bytes(lz4.block.compress(frame.tobytes(), store_size=False))


class FrameStore:
    """One numbered sequence of frames for each stream, that is, each environment."""

    def __init__(self, spec: EnvSpec, streams: int) -> None:
        self.spec = spec
        self._frame_bytes = spec.frame_bytes
        self._frames: list[list[bytes]] = [[] for _ in range(streams)]
        self._first = [0] * streams  # the number of each stream's oldest frame

    def append(self, stream: int, frame: Array) -> int:
        """Store a frame and return its number."""
        self._frames[stream].append(encode(frame))
        return self._first[stream] + len(self._frames[stream]) - 1

    def release_before(self, stream: int, number: int) -> None:
        count = number - self._first[stream]
        if count >= RELEASE_EVERY_FRAMES:
            del self._frames[stream][:count]
            self._first[stream] = number

    def spans(self) -> list[range]:
        """The numbers of the frames that each stream holds."""
        held = zip(self._first, self._frames, strict=True)
        return [range(first, first + len(frames)) for first, frames in held]

    def frames(self, names: list[tuple[int, int]]) -> Array:
        """[n, *frame_shape], by stream and number."""
        blobs = [self._frames[stream][number - self._first[stream]] for stream, number in names]
        joined = np.frombuffer(bytearray().join(self._decoded(blobs)), self.spec.dtype)
        return joined.reshape(len(names), *self.spec.frame_shape)

    def observations(self, streams: Array, numbers: Array) -> Array:
        """Join frames: streams [n] and numbers [n, stack] give [n, *observation_shape]."""
        spec = self.spec
        offsets = numbers - np.array(self._first)[streams, None]
        blobs = [
            self._frames[stream][offset]
            for stream, row in zip(streams.tolist(), offsets.tolist(), strict=True)
            for offset in row
        ]
        blobs = self._decoded(blobs)
        if spec.stack > 1 and spec.is_image and spec.frame_shape[0] == 1:
            return self._interleaved(blobs)
        joined = np.frombuffer(bytearray().join(blobs), spec.dtype)
        return joined.reshape(len(streams), *spec.observation_shape)

    def _decoded(self, blobs: list[bytes]) -> list[bytes]:
        if self._frame_bytes < _COMPRESS_FROM_BYTES:
            return blobs
        # An observation shares most of its frames with the next one.
        raw = {blob: lz4.block.decompress(blob, self._frame_bytes) for blob in set(blobs)}
        return [raw[blob] for blob in blobs]

    def _interleaved(self, blobs: list[bytes]) -> Array:
        """Stacks laid out channels-last in memory, as the convolutions want them."""
        stack, height, width = self.spec.observation_shape
        planes: list[Array] = [np.ndarray((height, width), self.spec.dtype, b) for b in blobs]
        stacks = np.empty((len(blobs) // stack, height, width, stack), self.spec.dtype)
        for index, out in enumerate(stacks):
            cv2.merge(planes[index * stack : (index + 1) * stack], out)
        return stacks.transpose(0, 3, 1, 2)

    def state_dict(self) -> dict[str, Any]:
        """Holds the live lists: write it out before the next step."""
        return {"frames": self._frames, "first": self._first}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._frames = [list(frames) for frames in state["frames"]]
        self._first = list(state["first"])
