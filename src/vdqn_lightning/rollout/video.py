"""An episode as a video file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.files import replacing
from vdqn_lightning.envs.environment import Environment

_CODECS = {
    ".mp4": ("libx264", "yuv420p"),
    ".webm": ("libvpx-vp9", "yuv420p"),
    ".gif": ("gif", "rgb8"),
}
_ATARI_FRAMES_PER_SECOND = 60


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"The video's name must end in {', '.join(_CODECS)}; not {path.name}.")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"Cannot write the video {path}: name a file in a folder that exists.")


class Recorder:
    """Give it to `play_evaluation` as `on_step`: it films episode 0."""

    def __init__(self, container: Any, suffix: str) -> None:
        self._container = container
        self._codec, self._pixel_format = _CODECS[suffix]
        self._stream: Any = None

    def __call__(self, env: Environment, episode: int) -> None:
        if episode:
            return
        if (picture := env.simulator.render()) is None:
            raise InputError(f"{env.name} cannot draw itself (render mode rgb_array): no video.")
        if self._stream is None:
            rate = max(_ATARI_FRAMES_PER_SECOND // env.spec.frame_skip, 1) if env.spec.game else 30
            self._stream = self._container.add_stream(self._codec, rate=rate)
            self._stream.pix_fmt = self._pixel_format
            # The encoders take only even sizes.
            self._stream.height, self._stream.width = (n + n % 2 for n in picture.shape[:2])
        frame = av.VideoFrame.from_ndarray(picture.copy(), format="rgb24")
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode())


@contextmanager
def recording(path: Path) -> Iterator[Recorder]:
    check_video_path(path)
    suffix = path.suffix.lower()
    with replacing(path) as file, av.open(file, "w", format=suffix[1:]) as container:
        recorder = Recorder(container, suffix)
        yield recorder
        recorder.finish()
