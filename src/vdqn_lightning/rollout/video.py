"""An episode as a video file."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import av
import numpy as np
from PIL import Image

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.system.files import check_output_path, replacing

CODECS = {
    ".mp4": ("libx264", "yuv420p"),
    ".webm": ("libvpx-vp9", "yuv420p"),
    ".gif": ("gif", "pal8"),
}
_TINY_PIXELS, _ENLARGED_PIXELS = 32, 320  # of the longer side
_MAX_GIF_RATE = Fraction(50)  # A GIF counts in hundredths of a second, and browsers need two.

# Adds to a picture of the environment. The result has even sizes, the same at every step.
Annotate = Callable[[Environment, Array], Array]


class Recorder:
    """Give it to `play_evaluation` as `on_step`: it films episode 0."""

    def __init__(self, container: Any, suffix: str, annotate: Annotate | None) -> None:
        self._annotate = annotate
        self._container = container
        self._codec, self._pixel_format = CODECS[suffix]
        self._stream: Any = None

    def __call__(self, env: Environment, episode: int) -> None:
        if episode:
            return
        picture = _picture(env)
        if self._annotate:
            picture = self._annotate(env, picture)
        if self._stream is None:
            rate = Fraction(env.simulator.traits.steps_per_second).limit_denominator(100)
            rate = min(rate, _MAX_GIF_RATE) if self._codec == "gif" else rate
            self._stream = self._container.add_stream(self._codec, rate=rate)
            self._stream.pix_fmt = self._pixel_format
            self._stream.height, self._stream.width = picture.shape[:2]
        if self._pixel_format == "pal8":
            frame = av.VideoFrame.from_ndarray(_indexed(picture), format="pal8")  # type: ignore[arg-type]
        else:
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode())


def _picture(env: Environment) -> Array:
    """[height, width, 3], padded to the even sizes that the encoders need."""
    picture = env.simulator.render()
    if picture is None:
        raise InputError(f"{env.name} cannot draw itself (render mode rgb_array): no video.")
    if picture.ndim != 3 or picture.shape[2] not in (3, 4):
        raise InputError(f"{env.name} draws shape {picture.shape}, not [height, width, 3 or 4].")
    picture = picture[..., :3]
    if (side := max(picture.shape[:2])) <= _TINY_PIXELS:
        factor = 2 * math.ceil(_ENLARGED_PIXELS / side / 2)  # even, as colour is stored per 2×2
        picture = picture.repeat(factor, 0).repeat(factor, 1)
    height, width, _ = picture.shape
    return np.ascontiguousarray(np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), "edge"))


def _indexed(picture: Array) -> tuple[Array, Array]:
    """Indices [height, width] into the picture's own palette [256, ARGB].

    FFmpeg's fixed palette needs dithering, which fringes white areas and compresses badly.
    """
    image = Image.fromarray(picture).quantize(method=Image.Quantize.FASTOCTREE)
    colours = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
    palette = np.full((256, 4), 255, np.uint8)
    palette[: len(colours), 1:] = colours
    return np.asarray(image), palette


@contextmanager
def _without_screen() -> Iterator[None]:
    """Keeps pygame from looking for a screen and speakers, and complaining where there are none."""
    drivers = {"SDL_AUDIODRIVER": os.environ.get("SDL_AUDIODRIVER", "dummy")}
    if os.environ.get("SDL_VIDEODRIVER", "dummy") == "dummy":  # under which some draw nothing
        drivers["SDL_VIDEODRIVER"] = "offscreen"
    before = {name: os.environ[name] for name in drivers if name in os.environ}
    os.environ.update(drivers)
    try:
        yield
    finally:
        for name in drivers:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def recording(name: str | os.PathLike[str], annotate: Annotate | None = None) -> Iterator[Recorder]:
    path = check_output_path(name, "video", CODECS)
    suffix = path.suffix.lower()
    with (
        _without_screen(),
        replacing(path) as file,
        av.open(file, "w", format=suffix[1:]) as container,
    ):
        recorder = Recorder(container, suffix, annotate)
        yield recorder
        recorder.finish()
