"""An episode as a video file."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any
from unittest.mock import patch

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


@contextmanager
def recording(
    name: str | os.PathLike[str], annotate: Annotate | None = None
) -> Iterator[Callable[[Environment, int], None]]:
    """Yields an `on_step` for `play_evaluation`, which films episode 0."""
    path = check_output_path(name, "video", CODECS)
    suffix = path.suffix.lower()
    (codec, pixels), is_gif = CODECS[suffix], suffix == ".gif"

    def record(env: Environment, episode: int) -> None:
        if episode:
            return
        picture = annotate(env, _picture(env)) if annotate else _picture(env)
        if not video.streams:
            rate = Fraction(env.simulator.traits.steps_per_second).limit_denominator(100)
            stream: Any = video.add_stream(codec, min(rate, _MAX_GIF_RATE) if is_gif else rate)
            stream.pix_fmt, (stream.height, stream.width, _) = pixels, picture.shape
        data: Any = _indexed(picture) if is_gif else picture
        frame = av.VideoFrame.from_ndarray(data, format="pal8" if is_gif else "rgb24")
        video.mux(video.streams.video[0].encode(frame))

    # pygame would look for a screen and speakers, and complain where there are none.
    drivers = {"SDL_AUDIODRIVER": os.environ.get("SDL_AUDIODRIVER", "dummy")}
    if os.environ.get("SDL_VIDEODRIVER", "dummy") == "dummy":  # under which some draw nothing
        drivers["SDL_VIDEODRIVER"] = "offscreen"
    headless = patch.dict(os.environ, drivers)
    with headless, replacing(path) as file, av.open(file, "w", suffix[1:]) as video:
        yield record
        video.mux(video.streams.video[0].encode())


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
