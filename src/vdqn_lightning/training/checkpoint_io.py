"""Lightning's checkpoints, written atomically and read without running code."""

from pathlib import Path
from typing import Any

from lightning.pytorch.plugins import CheckpointIO

from vdqn_lightning.runs import serialization
from vdqn_lightning.runs.checkpoint import Checkpoint


class SafeCheckpointIO(CheckpointIO):
    """Lightning's own is not atomic, and swallows a PermissionError."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        serialization.write(Path(path), checkpoint)

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        return Checkpoint.read(Path(path)).content

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)
