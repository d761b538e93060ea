"""`best.ckpt`."""

from typing import Any

import torch

from vdqn_lightning.rollout.evaluation import Scores
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.files import replacing
from vdqn_lightning.training.callbacks.base import RunCallback


class BestCheckpoint(RunCallback):
    """Saves the networks at each new best evaluation.

    `last.ckpt` carries a copy of the file, so a resumed run can put back the one it had then.
    """

    def __init__(self, folder: RunFolder) -> None:
        self._path = folder.best
        self._restored: torch.Tensor | None = None

    def on_train_start(self, *_: Any) -> None:
        content, self._restored = self._restored, None
        if not self.trainer.is_global_zero:
            return
        if content is None:
            self._path.unlink(missing_ok=True)
        else:
            with replacing(self._path) as file:
                file.write(content.numpy().data)

    def on_evaluation_end(self, scores: Scores, metrics: dict[str, float], is_best: bool) -> None:
        if is_best:
            self.trainer.save_checkpoint(self._path, weights_only=True)

    def state_dict(self) -> dict[str, Any]:
        if not (self.trainer.is_global_zero and self._path.exists()):
            return {}
        return {"file": torch.frombuffer(bytearray(self._path.read_bytes()), dtype=torch.uint8)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._restored = state_dict["file"]
