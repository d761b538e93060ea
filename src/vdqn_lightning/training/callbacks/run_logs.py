"""`metrics.jsonl` and `evaluations.jsonl`."""

import itertools
import json
from pathlib import Path
from typing import Any

from vdqn_lightning.rollout.evaluation import Scores
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.files import naming, replacing, sync
from vdqn_lightning.system.messages import warn
from vdqn_lightning.training.callbacks.base import RunCallback


class RunLogs(RunCallback):
    """Appends the lines. On resuming, drops those that were written after the checkpoint.

    Of the callbacks that write into the folder it comes first, and checks that it is still ours.
    """

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._lines = {folder.metrics: 0, folder.evaluations: 0}

    def on_train_start(self, *_: Any) -> None:
        self._folder.require_held()
        if self.trainer.is_global_zero:
            self._lines = {path: _keep_lines(path, count) for path, count in self._lines.items()}

    def on_metrics(self, line: dict[str, float]) -> None:
        self._append(self._folder.metrics, line)

    def on_evaluation_end(self, scores: Scores, metrics: dict[str, float], is_best: bool) -> None:
        steps = self.module.clock.steps
        line = {
            "agent_steps": steps,
            "frames": steps * self.module.learner.online.spec.frame_skip,
            "return_mean": scores.return_mean,
            "returns": scores.returns,
        }
        self._append(self._folder.evaluations, line)

    def _append(self, path: Path, line: dict[str, Any]) -> None:
        self._folder.require_held()
        if self.trainer.is_global_zero:
            with naming(path), path.open("ab") as file:
                file.write(json.dumps(line).encode() + b"\n")
            self._lines[path] += 1

    def state_dict(self) -> dict[str, Any]:
        self._folder.require_held()
        if self.trainer.is_global_zero:
            for path in self._lines:
                sync(path)  # A checkpoint must not count lines that a power cut could lose.
        return {path.name: count for path, count in self._lines.items()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._lines = {path: state_dict[path.name] for path in self._lines}


def _keep_lines(path: Path, count: int) -> int:
    """Cut the file to `count` whole lines, and return how many it then has."""
    path.touch()
    with path.open("rb") as old, replacing(path) as new:
        whole = (line for line in itertools.islice(old, count) if line.endswith(b"\n"))
        kept = sum(bool(new.write(line)) for line in whole)
    if kept < count:
        warn(f"{path} has {kept} of the {count} lines that it had at the checkpoint.")
    return kept
