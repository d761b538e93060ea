"""One run of a suite, and what its folder says of it."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vdqn_lightning.config import Config
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.runs import stored
from vdqn_lightning.runs.folder import RunFolder

JOBS_FOLDER = ".suite"  # under run.root
_TAIL_BYTES = 4096  # more than two lines of metrics


@dataclass(frozen=True, eq=False)
class SuiteRun:
    game: str
    config: Config

    @property
    def name(self) -> str:
        return str(self.config.run.name)

    @property
    def title(self) -> str:
        return f"{self.config.label} on {self.game}"

    @cached_property
    def folder(self) -> RunFolder:
        return stored.folder_for(self.config)

    @property
    def log(self) -> Path:
        """All that the run has printed, over all its attempts."""
        return self.folder.path / "output.log"

    @property
    def error_note(self) -> Path:
        """Why the last attempt failed. A run that is refused leaves `run.json` as it was."""
        return Path(self.config.run.root, JOBS_FOLDER, f"{self.name}.error")

    def outcome(self) -> tuple[str, str]:
        """While no job has it: `finished`, `stopped`, `failed` with the cause, or `waiting`."""
        try:
            record = self.folder.read_record()
            status = record.get("status")
            if status == "finished" and self._stored_total() == self.config.train.total_steps:
                return "finished", ""
        except InputError as error:
            return "failed", str(error)
        if self.error_note.exists():
            return "failed", self.error_note.read_text("utf-8", "replace")
        if status == "failed":
            return "failed", str(record.get("error"))
        if status == "running":
            return "failed", "Its process ended without saving, as when it is killed."
        return "stopped" if status else "waiting", ""

    def is_finished(self) -> bool:
        return self.outcome()[0] == "finished"

    def is_in_use(self) -> bool:
        """Whether some process is training in the folder."""
        if not (self.folder.holds_run() and os.access(self.folder.path, os.W_OK)):
            return False
        with suppress(InputError), self.folder.locked():
            return False
        return True

    def agent_steps(self) -> int:
        """How far it has got, by its last checkpoint or its last line of metrics."""
        steps = 0
        with suppress(OSError, ValueError, LookupError, TypeError):  # The count is only shown.
            steps = int(self.folder.read_record()["agent_steps"])
            with self.folder.metrics.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
                last_whole_line = file.read().split(b"\n")[-2]
            steps = max(steps, int(json.loads(last_whole_line)["agent_steps"]))
        return steps

    def _stored_total(self) -> int:
        return stored.stored_config(self.folder).train.total_steps
