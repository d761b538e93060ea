"""An episode as a video file."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.base import USERS_ERRORS
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.system.files import replacing

_CODECS = {
    ".mp4": ("libx264", "yuv420p"),
    ".webm": ("libvpx-vp9", "yuv420p"),
    ".gif": ("gif", "rgb8"),
}
_TINY_PIXELS, _ENLARGED_PIXELS = 32, 320  # of the longer side


def check_video_path(path: Path) -> Path:
    """The path with `~` written out, if a video can be written there."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 - never raises
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"The video's name must end in {', '.join(_CODECS)}; not {path.name!r}.")
    if not os.path.isdir(path.parent) or os.path.isdir(path):  # noqa: PTH112 - never raises
        raise InputError(f"Cannot write the video {path}: name a file in a folder that exists.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write the video {path}: its folder is read-only.")
    return path


class Recorder:
    """Give it to `play_evaluation` as `on_step`: it films episode 0."""

    def __init__(self, container: Any, suffix: str) -> None:
        self._container = container
        self._codec, self._pixel_format = _CODECS[suffix]
        self._stream: Any = None

    def __call__(self, env: Environment, episode: int) -> None:
        if episode:
            return
        picture = _picture(env)
        if self._stream is None:
            rate = Fraction(env.simulator.steps_per_second).limit_denominator(100)
            self._stream = self._container.add_stream(self._codec, rate=rate)
            self._stream.pix_fmt = self._pixel_format
            self._stream.height, self._stream.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode())


def _picture(env: Environment) -> Array:
    """[height, width, 3], padded to the even sizes that the encoders need."""
    try:
        picture = env.simulator.render()
    except USERS_ERRORS as error:
        raise env.failure("render", error) from error
    if picture is None:
        raise InputError(f"{env.name} cannot draw itself (render mode rgb_array): no video.")
    if picture.ndim != 3 or picture.shape[2] != 3:
        raise InputError(f"{env.name} draws shape {picture.shape}, not [height, width, 3].")
    if (side := max(picture.shape[:2])) <= _TINY_PIXELS:
        factor = 2 * math.ceil(_ENLARGED_PIXELS / side / 2)  # even, as colour is stored per 2×2
        picture = picture.repeat(factor, 0).repeat(factor, 1)
    height, width, _ = picture.shape
    return np.ascontiguousarray(np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), "edge"))


@contextmanager
def _without_screen() -> Iterator[None]:
    """Keeps pygame from looking for a screen and speakers, and complaining where there are none."""
    unset = [name for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER") if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "dummy"))
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


@contextmanager
def recording(path: Path) -> Iterator[Recorder]:
    path = check_video_path(path)
    suffix = path.suffix.lower()
    with (
        _without_screen(),
        replacing(path) as file,
        av.open(file, "w", format=suffix[1:]) as container,
    ):
        recorder = Recorder(container, suffix)
        yield recorder
        recorder.finish()
