"""One run of a suite, and what its folder says of it."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from vdqn_lightning.config import Config
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.runs.stored import folder_for, stored_config

JOBS_FOLDER = ".suite"  # under run.root
_TAIL_BYTES = 4096  # more than two lines of metrics
_KILLED = "Its process ended without saving, as when it is killed."


@dataclass(frozen=True, eq=False)
class SuiteRun:
    game: str
    config: Config
    environment: dict[str, str] = field(default_factory=dict)  # variables for its process
    _lengths: dict[bytes, int] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return str(self.config.run.name)

    @property
    def title(self) -> str:
        return f"{self.config.label} on {self.game}"

    @cached_property
    def folder(self) -> RunFolder:
        return folder_for(self.config)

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
            status, total = record.get("status"), self.config.train.total_steps
            if status == "finished" and self._stored_steps() == total:
                return "finished", ""
        except InputError as error:
            return "failed", str(error)
        is_noted = self.error_note.exists()
        if not (is_noted or status in ("failed", "running")):
            return "stopped" if status else "waiting", ""
        # On a full disk, the note is empty and the record may be out of date.
        cause = (is_noted and self.error_note.read_text("utf-8", "replace")) or record.get("error")
        return "failed", str(cause or write_error(self.folder.path.parent) or _KILLED)

    def _stored_steps(self) -> int:
        """The length in its `config.yaml`, which is slow to parse and is asked for often."""
        try:
            content = self.folder.config.read_bytes()
        except OSError:
            return stored_config(self.folder).train.total_steps
        if content not in self._lengths:
            self._lengths[content] = stored_config(self.folder).train.total_steps
        return self._lengths[content]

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
            steps = int(self.record()["agent_steps"])
            with self.folder.metrics.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
                last_whole_line = file.read().split(b"\n")[-2]
            steps = max(steps, int(json.loads(last_whole_line)["agent_steps"]))
        return steps

    def record(self) -> dict[str, Any]:
        with suppress(InputError):  # `outcome` reports it.
            return self.folder.read_record()
        return {}


def read_notes(file: Path) -> dict[str, Any]:
    """What a suite has stored in one of its JSON files, if anything."""
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"Cannot read {file} ({error}). Remove it.") from error


def write_error(folder: Path) -> str:
    """Why nothing can be written in `folder`, if that is so."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        return f"Cannot write to {folder}: {error.strerror}."
    return ""
