"""`checkpoints/resume-<steps>/rank<k>/`: one rank's replay, environments and generators."""

import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from vdqn_lightning.config import Config
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.runs import migrations, serialization
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.files import replacing, sync

Manifest = dict[str, tuple[int, int]]  # each file's size and CRC-32
_STATE, _FRAMES = "state.pt", "frames.bin"


def folder(run: RunFolder, steps: int, rank: int) -> Path:
    return run.checkpoints / f"resume-{steps:d}" / f"rank{rank}"


def save(path: Path, state: dict[str, Any]) -> Manifest:
    """The frames go to the disk one by one, so that they are never in memory twice."""
    store = _frame_store(state)
    streams = store["frames"]
    store["frames"] = [np.fromiter(map(len, frames), np.uint32) for frames in streams]
    try:
        path.mkdir(parents=True, exist_ok=True)
        with replacing(path / _FRAMES) as file:
            for frames in streams:
                file.writelines(frames)
        serialization.write(path / _STATE, state | {"format_version": migrations.FORMAT_VERSION})
        sync(path.parent)
    except OSError:
        shutil.rmtree(path, ignore_errors=True)  # on a full disk, give the space back
        raise
    return {name: _fingerprint(path / name) for name in (_STATE, _FRAMES)}


def load(path: Path, config: Config) -> dict[str, Any]:
    state: dict[str, Any] = serialization.read(path / _STATE)
    migrations.rank_state(state, config.to_dict())
    store = _frame_store(state)
    with (path / _FRAMES).open("rb") as file:
        store["frames"] = [list(map(file.read, sizes.tolist())) for sizes in store["frames"]]
    return state


def verify(path: Path, manifest: Manifest) -> None:
    for name in (_STATE, _FRAMES):
        if not (path / name).is_file() or _fingerprint(path / name) != tuple(manifest[name]):
            raise InputError(
                f"{path / name} is missing, cut short or damaged.\nTo refill the replay instead, "
                f"delete {path.parent} and resume with --checkpoint.save_replay false."
            )


def _frame_store(state: dict[str, Any]) -> dict[str, Any]:
    replay = state["dataset"]["replay"]
    return {"frames": []} if replay is None else replay["frames"]


def _fingerprint(path: Path) -> tuple[int, int]:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
        return file.tell(), checksum
