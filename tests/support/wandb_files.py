"""A reader of W&B's `.wandb` files, which are LevelDB logs of protobuf records."""

import struct
import zlib

from wandb.proto.wandb_internal_pb2 import Record

_FILE_HEADER_BYTES = 7
_BLOCK_BYTES = 32 * 1024
_CHUNK = struct.Struct("<IHB")  # checksum, length, kind
_WHOLE, _LAST = 1, 4  # the kinds of chunk that end a record


def records(stretch):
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
