"""The `.wandb` files in which the client keeps each stretch of a run.

They are LevelDB logs of protobuf records. The client has no reader for them in Python.
"""

import glob
import json
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wandb.proto.wandb_internal_pb2 import Record  # type: ignore[attr-defined]

_FILE_HEADER_BYTES = 7
_BLOCK_BYTES = 32 * 1024
_CHUNK = struct.Struct("<IHB")  # checksum, length, kind
_WHOLE, _LAST = 1, 4  # the kinds of chunk that end a record


def stretches(wandb_dir: str, run_id: str) -> list[Path]:
    return sorted(Path(wandb_dir).glob(f"*run-*/run-{glob.escape(run_id)}.wandb"))


def is_offline(stretch: Path) -> bool:
    return stretch.parent.name.startswith("offline-")


def mark_synced(stretch: Path) -> None:
    """Make `wandb sync` pass over it."""
    stretch.with_suffix(".wandb.synced").touch()


def last_step(stretch: Path) -> int:
    """The highest `agent_steps` that it holds, or 0."""
    rows = (record.history.item for record in records(stretch))
    items = (item for row in rows for item in row if _name(item) == "agent_steps")
    return max((json.loads(item.value_json) for item in items), default=0)


def records(stretch: Path) -> Iterator[Any]:
    """The whole records, up to the place where a kill may have cut the file."""
    pieces = []
    with stretch.open("rb") as file:
        offset = _FILE_HEADER_BYTES
        while block := file.read(_BLOCK_BYTES):
            while offset + _CHUNK.size <= len(block):
                checksum, length, kind = _CHUNK.unpack_from(block, offset)
                start, offset = offset + _CHUNK.size, offset + _CHUNK.size + length
                if zlib.crc32(block[start - 1 : offset]) != checksum:  # of the kind and the data
                    return
                pieces.append(block[start:offset])
                if kind in (_WHOLE, _LAST):
                    yield Record.FromString(b"".join(pieces))
                    pieces.clear()
            offset = 0


def _name(item: Any) -> str:
    return str(item.key or ".".join(item.nested_key))
