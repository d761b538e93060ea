"""A run's folder: the names of its files, its lock and its `run.json`."""

import fcntl
import json
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from vdqn_lightning.config.yaml_io import read_mapping
from vdqn_lightning.core.errors import InputError, RunError, Stopped, describe
from vdqn_lightning.core.secrets import without_secrets
from vdqn_lightning.runs import migrations
from vdqn_lightning.runs.migrations import FORMAT_VERSION
from vdqn_lightning.system.files import PARTIAL_SUFFIX, absolute, replace_text
from vdqn_lightning.system.messages import warned
from vdqn_lightning.system.versions import package_versions

MAX_RECORD_BYTES = 1 << 20
_MAX_WARNINGS, _MAX_WARNING_LENGTH = 50, 1000  # so that a record stays below that


class RunFolder:
    def __init__(self, path: str | os.PathLike[str], lock: int | None = None) -> None:
        """`lock` is the descriptor that `locked` gave, if this process holds the folder."""
        self._held = lock
        self.path = absolute(path)
        self.config = self.path / "config.yaml"
        self.record = self.path / "run.json"
        self.metrics = self.path / "metrics.jsonl"
        self.evaluations = self.path / "evaluations.jsonl"
        self.checkpoints = self.path / "checkpoints"
        self.last = self.checkpoints / "last.ckpt"
        self.best = self.checkpoints / "best.ckpt"
        self._lock = self.path / ".lock"

    @classmethod
    def named(cls, root: str, name: str | None, stem: str) -> Self:
        """`root/name`; with no name, one made unique from `stem`. Creates nothing."""
        unique = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
        return cls(Path(root) / (name or unique))

    def holds_run(self) -> bool:
        return os.path.isfile(self.config) or os.path.isfile(self.record)  # noqa: PTH113 - never raises

    def require_unused(self, advice: str = "Choose another run.name.") -> None:
        """Refuse a folder that holds a run, or files that a run would write over."""
        if self.holds_run():
            raise InputError(f"{self.path} already holds a run. {advice}")
        if any(map(os.path.lexists, (self.metrics, self.evaluations, self.checkpoints))):
            raise InputError(f"{self.path} holds the files of another run. {advice}")

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Create the folder and hold it. The system frees the lock however the process ends.

        Yields the lock's descriptor: a child that inherits it holds the folder too.
        """
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()  # An old lock file would open anyway.
            file = self._lock.open("a")
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Mend that, or use another folder."
            ) from error
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another process is training in {self.path}.") from None
            for leftover in self.path.glob(f"*{PARTIAL_SUFFIX}"):
                leftover.unlink()
            self._held = file.fileno()
            try:
                yield self._held
            finally:
                self._held = None

    def require_held(self) -> None:
        """Call it before writing: if our folder has gone, its name may now be another run's."""
        with suppress(FileNotFoundError):
            if self._held is None or os.path.samestat(os.fstat(self._held), self._lock.stat()):
                return
        raise RunError(
            f"{self.path} was deleted or moved while the run was training. The run has stopped, "
            "and writes nothing more there."
        )

    def read_record(self) -> dict[str, Any]:
        """The contents of `run.json`, or nothing if the run died before it wrote one."""
        try:
            with self.record.open("rb") as file:
                record = json.loads(file.read(MAX_RECORD_BYTES))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read {self.record} ({describe(error)}).") from error
        return migrations.record(record, self.record)

    def metrics_until(self, steps: int) -> list[dict[str, float]]:
        """The lines of `metrics.jsonl` up to this step, without those that are cut or damaged."""
        lines = []
        for text in self.metrics.read_bytes().splitlines() if self.metrics.exists() else ():
            with suppress(ValueError, LookupError, TypeError):
                if (line := json.loads(text))["agent_steps"] <= steps:
                    lines.append(line)
        return lines

    def update_record(self, **fields: object) -> None:
        """Each update also adds the warnings so far."""
        self.require_held()
        record: dict[str, Any] = {"format_version": FORMAT_VERSION, "source_hashes": {}}
        record |= self.read_record() | fields
        new = [text[:_MAX_WARNING_LENGTH] for text in self._without_secrets(*warned)]
        texts = [*record.get("warnings", ()), *new]
        record["warnings"] = list(dict.fromkeys(texts))[:_MAX_WARNINGS]
        replace_text(self.record, json.dumps(record, indent=2) + "\n")

    @contextmanager
    def running(self, kind: str) -> Iterator[None]:
        """Keep the status in `run.json` true to how the enclosed work ends."""
        steps = self.read_record().get("agent_steps", 0)
        self.update_record(
            kind=kind, status="running", agent_steps=steps, error=None, versions=package_versions()
        )
        try:
            yield
        except (Stopped, KeyboardInterrupt):
            self.update_record(status="stopped")
            raise
        except BaseException as error:
            with suppress(OSError, RunError):  # The first error is the one to report.
                self._record_failure(*self._without_secrets(describe(error)))
            raise
        self.update_record(status="finished")

    def _without_secrets(self, *messages: str) -> list[str]:
        """Reports quote `run.json`, and people pass it on."""
        settings = {}
        with suppress(InputError):
            settings = read_mapping(self.config) if messages else {}
        return [without_secrets(message, settings) for message in messages]

    def _record_failure(self, error: str) -> None:
        try:
            self.update_record(status="failed", error=error)
        except OSError:
            # A full disk takes no new file, but this one's block can still be written over.
            record = {**self.read_record(), "status": "failed", "error": error}
            with self.record.open("r+b") as file:
                file.write(json.dumps(record).encode())
                file.truncate()
