"""States as files that `torch.load(weights_only=True)` reads, and that run no code."""

import io
import zipfile
from collections import OrderedDict, deque
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vdqn_lightning.core.errors import InputError, RunError, describe
from vdqn_lightning.system.files import replacing

_TAG = "__vdqn__"
_PLAIN = (type(None), bool, int, float, str)
_BIT_GENERATORS = {
    kind.__name__: kind
    for kind in (
        np.random.PCG64,
        np.random.PCG64DXSM,
        np.random.MT19937,
        np.random.Philox,
        np.random.SFC64,
    )
}


def pack(value: Any) -> Any:
    """Replace what `weights_only` refuses, such as NumPy's types, with tagged plain data."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcSU":
        array = np.require(np.asarray(value), requirements=["C", "W"])
        return {
            _TAG: "array" if isinstance(value, np.ndarray) else "scalar",
            "dtype": array.dtype.str,
            "shape": np.shape(value),
            "bytes": torch.from_numpy(array.reshape(-1).view(np.uint8)),
        }
    if type(value) in _PLAIN or isinstance(value, torch.Tensor | torch.Size | torch.dtype):
        return value
    if isinstance(value, OrderedDict):  # That of a module has its layers' versions as an attribute.
        return {_TAG: "ordered", "items": pack(list(value.items())), "vars": pack(vars(value))}
    if isinstance(value, dict):
        if all(type(key) in _PLAIN for key in value) and _TAG not in value:
            return {key: pack(item) for key, item in value.items()}
        return {_TAG: "dict", "items": pack(list(value.items()))}
    if type(value) in (list, tuple):
        return type(value)(map(pack, value))
    if isinstance(value, Enum):  # such as the state of Lightning's Timer
        return pack(value.value)
    if isinstance(value, bytes):
        return {_TAG: "bytes", "items": pack(np.frombuffer(value, np.uint8))}
    if isinstance(value, set):
        return {_TAG: "set", "items": pack(list(value))}
    if isinstance(value, deque):
        return {_TAG: "deque", "items": pack(list(value)), "maxlen": value.maxlen}
    if isinstance(value, np.random.Generator):
        return {_TAG: "generator", "items": pack(value.bit_generator.state)}
    raise RunError(
        f"A state_dict() holds a {type(value).__name__}, which cannot be saved safely. Use "
        "numbers, text, bytes, arrays, tensors, NumPy generators and plain containers of them."
    )


def unpack(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(unpack, value))
    if not isinstance(value, dict):
        return value
    fields = {key: unpack(item) for key, item in value.items()}
    return _UNPACKERS[fields[_TAG]](fields) if _TAG in fields else fields


def _array(fields: dict[str, Any]) -> Any:
    flat = np.frombuffer(fields["bytes"].numpy().data, fields["dtype"])
    return flat.reshape(fields["shape"])


def _generator(fields: dict[str, Any]) -> np.random.Generator:
    bits = _BIT_GENERATORS[fields["items"]["bit_generator"]]()
    bits.state = fields["items"]
    return np.random.Generator(bits)


def _ordered(fields: dict[str, Any]) -> OrderedDict[Any, Any]:
    ordered = OrderedDict(fields["items"])
    vars(ordered).update(fields["vars"])
    return ordered


_UNPACKERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "array": _array,
    "scalar": lambda fields: _array(fields)[()],
    "bytes": lambda fields: fields["items"].tobytes(),
    "dict": lambda fields: dict(fields["items"]),
    "ordered": _ordered,
    "set": lambda fields: set(fields["items"]),
    "deque": lambda fields: deque(fields["items"], fields["maxlen"]),
    "generator": _generator,
}


def write(path: Path, packed: Any) -> None:
    # Through memory, since torch.save would hide a full disk behind an error of its own.
    content = io.BytesIO()
    torch.save(packed, content)
    with replacing(path) as file:
        file.write(content.getbuffer())


def read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            _check_archive(file, path)
            file.seek(0)
            return torch.load(file, map_location="cpu", weights_only=True)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:
        raise InputError(
            f"{path} is not a vdqn checkpoint: it holds more than tensors and plain data, or no "
            f"PyTorch data at all ({type(error).__name__}). Nothing in it was run."
        ) from error


def _check_archive(file: io.BufferedReader, path: Path) -> None:
    """torch.load checks no checksum, and would take damaged weights as they are."""
    if not b"PK\x03\x04".startswith(file.read(4)):
        raise InputError(f"{path} is not a vdqn checkpoint: it is no PyTorch archive.")
    try:
        with zipfile.ZipFile(file) as archive:
            if any(entry.compress_type for entry in archive.infolist()):
                raise InputError(f"{path} is not a vdqn checkpoint: it is a compressed archive.")
            # Without its own directory, a last.ckpt shows that of the best.ckpt inside it.
            if min((entry.header_offset for entry in archive.infolist()), default=0):
                raise zipfile.BadZipFile("its directory is missing")
            damaged = archive.testzip()
    except (zipfile.BadZipFile, EOFError, OSError) as error:
        raise InputError(f"{path} is cut short or damaged ({describe(error)}).") from error
    if damaged:
        raise InputError(f"{path} is damaged: the checksum of {damaged} is wrong.")
