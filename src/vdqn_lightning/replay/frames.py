"""Frames, each stored once and compressed."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import cv2
import lz4.block
import numpy as np

from vdqn_lightning.core.spec import Array, EnvSpec, spans_between

_COMPRESS_FROM_BYTES = 256
_CACHE_BYTES = 4 << 20
RELEASE_EVERY_FRAMES = 256  # dropping a list's head moves the rest, so it is done in bulk


class FrameCodec:
    """Frames as bytes, and back. If `packed`, binary frames take a bit a value, and the images
    inside a float vector a byte a value.
    """

    def __init__(self, spec: EnvSpec, packed: bool = True) -> None:
        self._size, self._dtype = math.prod(spec.frame_shape), np.dtype(spec.dtype)
        images = [image.span for image in spec.images if image.fits_bytes]
        self.packed = packed and (spec.binary or bool(images))
        self._binary = spec.binary
        parts = [(s, "u1") for s in images] + [(s, "f4") for s in spans_between(images, self._size)]
        self._spans = [span for span, _ in parts]
        self._record = np.dtype([("", kind, (s.stop - s.start,)) for s, kind in parts])
        self._pack = self._packed if self.packed else np.ndarray.tobytes
        self._bytes = len(self._pack(np.zeros(spec.frame_shape, self._dtype)))
        self.encode = self._pack if self._bytes < _COMPRESS_FROM_BYTES else self._compress
        # An observation shares most of its frames with the next one, and on a grid states repeat.
        decompress = functools.partial(lz4.block.decompress, uncompressed_size=self._bytes)
        self._decompress = functools.lru_cache(_CACHE_BYTES // self._bytes)(decompress)

    def decode(self, blobs: list[bytes]) -> Array:
        """The values of all these frames in order, for the caller to shape."""
        data = bytearray().join(self.decompressed(blobs))
        if not self.packed:
            return np.frombuffer(data, self._dtype)
        if self._binary:
            rows = np.frombuffer(data, np.uint8).reshape(-1, self._bytes)
            return np.unpackbits(rows, axis=1, count=self._size).astype(self._dtype)
        records = np.frombuffer(data, self._record)
        frames = np.empty((len(records), self._size), self._dtype)
        for name, span in zip(self._record.names or (), self._spans, strict=True):
            frames[:, span] = records[name]
        return frames

    def decompressed(self, blobs: list[bytes]) -> list[bytes]:
        return blobs if self._bytes < _COMPRESS_FROM_BYTES else list(map(self._decompress, blobs))

    def _compress(self, frame: Array) -> bytes:
        return bytes(lz4.block.compress(self._pack(frame), store_size=False))

    def _packed(self, frame: Array) -> bytes:
        if self._binary:
            return np.packbits(frame.astype(bool)).tobytes()
        return np.array(tuple(frame[span] for span in self._spans), self._record).tobytes()


class FrameStore:
    """One numbered sequence of frames for each stream, that is, each environment.

    The owner keeps `dropped` [streams] up to date: no observation that it still needs ends before
    that frame.
    """

    def __init__(self, spec: EnvSpec, dropped: Array) -> None:
        self._dropped = dropped
        self.spec = spec
        self._codec = FrameCodec(spec)
        self._batch_shape = (-1, *spec.observation_shape)
        self._interleaves = spec.stack > 1 and spec.frame_shape[:-2] == (1,)
        self._frames: list[list[bytes]] = [[] for _ in dropped]
        self._first = [0] * len(dropped)  # the number of each stream's oldest frame

    def extend(self, streams: Iterable[int], frames: Array) -> list[int]:
        """Store a frame in each of these streams, and return their numbers."""
        numbers, first = [], self._first
        for index, stream in enumerate(streams):
            held = self._frames[stream]
            numbers.append(first[stream] + len(held))
            held.append(self._codec.encode(frames[index]))
            if not numbers[-1] % RELEASE_EVERY_FRAMES:
                oldest = max(int(self._dropped[stream]) - self.spec.stack + 1, first[stream])
                del held[: oldest - first[stream]]
                first[stream] = oldest
        return numbers

    def spans(self) -> list[range]:
        """The numbers of the frames that each stream holds."""
        held = zip(self._first, self._frames, strict=True)
        return [range(first, first + len(frames)) for first, frames in held]

    def frames(self, names: list[tuple[int, int]]) -> Array:
        """[n, *frame_shape], by stream and number."""
        blobs = [self._frames[stream][number - self._first[stream]] for stream, number in names]
        return self._codec.decode(blobs).reshape(len(names), *self.spec.frame_shape)

    def observations(self, streams: Array, numbers: Array) -> Array:
        """Join frames: streams [n] and numbers [k, n, stack] give [k × n, *observation_shape]."""
        held, first = self._frames, self._first
        if len(held) == 1:
            blobs = list(map(held[0].__getitem__, (numbers - first[0]).ravel().tolist()))
        else:
            offsets = (numbers - np.array(first).take(streams)[:, None]).ravel().tolist()
            owners = streams.repeat(self.spec.stack).tolist() * len(numbers)
            blobs = [held[stream][offset] for stream, offset in zip(owners, offsets, strict=True)]
        if self._interleaves:
            return self._interleaved(self._codec.decompressed(blobs))
        return self._codec.decode(blobs).reshape(self._batch_shape)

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
        return {"frames": self._frames, "first": self._first, "packed": self._codec.packed}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._frames = [list(frames) for frames in state["frames"]]
        self._first = list(state["first"])
        self._codec = FrameCodec(self.spec, state["packed"])
