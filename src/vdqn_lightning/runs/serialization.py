"""States as files that `torch.load(weights_only=True)` reads, and that run no code."""

import copy
import io
import pickle
import zipfile
from collections import Counter, OrderedDict, deque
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
_MAPPINGS = (OrderedDict, Counter)  # Other subclasses of dict come back as plain ones.
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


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
    if isinstance(value, dict):
        if all(type(key) in _PLAIN for key in value) and _TAG not in value:
            return _with_values(pack, value)
        kind = type(value) if type(value) in _MAPPINGS else dict
        return {_TAG: kind.__name__, "items": pack(list(value.items()))}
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
    fields = _with_values(unpack, value)
    return _UNPACKERS[fields[_TAG]](fields) if _TAG in fields else fields


def _with_values(convert: Callable[[Any], Any], mapping: dict[Any, Any]) -> dict[Any, Any]:
    """A copy keeps the attribute in which a module's state has the versions of its layers."""
    result = copy.copy(mapping) if type(mapping) in _MAPPINGS else {}
    for key, item in mapping.items():
        result[key] = convert(item)
    return result


def _array(fields: dict[str, Any]) -> Any:
    flat = np.frombuffer(fields["bytes"].numpy().data, fields["dtype"])
    return flat.reshape(fields["shape"])


def _generator(fields: dict[str, Any]) -> np.random.Generator:
    kinds = {name: getattr(np.random, name) for name in _BIT_GENERATORS}
    bits = kinds[fields["items"]["bit_generator"]]()
    bits.state = fields["items"]
    return np.random.Generator(bits)


_UNPACKERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "array": _array,
    "scalar": lambda fields: _array(fields)[()],
    "bytes": lambda fields: fields["items"].tobytes(),
    "dict": lambda fields: dict(fields["items"]),
    "OrderedDict": lambda fields: OrderedDict(fields["items"]),
    "Counter": lambda fields: Counter(dict(fields["items"])),
    "set": lambda fields: set(fields["items"]),
    "deque": lambda fields: deque(fields["items"], fields["maxlen"]),
    "generator": _generator,
}


def write(path: Path, state: Any) -> None:
    # Through memory, since torch.save would hide a full disk behind an error of its own.
    content = io.BytesIO()
    torch.save(pack(state), content)
    with replacing(path) as file:
        file.write(content.getbuffer())


def read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            _check_archive(file)
            file.seek(0)
            return unpack(torch.load(file, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError as error:  # Torch's own message advises running the file's code.
        raise InputError(f"{path} holds more than plain data. Nothing in it was run.") from error
    except Exception as error:
        raise InputError(
            f"{path} is unreadable, cut short, damaged or no checkpoint ({describe(error)})."
        ) from error


def _check_archive(file: io.BufferedReader) -> None:
    """torch.load checks no checksum, and would take damaged weights as they are."""
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        # Without its own directory, a last.ckpt shows that of the best.ckpt inside it.
        if entries[0].header_offset or any(entry.compress_type for entry in entries):
            raise zipfile.BadZipFile("PyTorch did not write it so")
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"the checksum of {damaged} is wrong")
