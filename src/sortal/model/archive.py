"""The model file: a fixed header, JSON, and aligned named arrays. Nothing in it is code."""

import json
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sortal.core import Array
from sortal.errors import InputError

FORMAT_VERSION = 1
MAGIC = b"\x89SORTAL\n"
_HEADER = struct.Struct("<8sIIQ")  # Magic, format version, CRC-32 of all that follows the header, length of the JSON.
_ALIGNMENT = 64


def write_archive(path: Path, facts: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    index, offset = {}, 0
    for name, array in arrays.items():
        index[name] = {"type": array.dtype.str, "shape": array.shape, "offset": offset}
        offset += array.nbytes + _padding(array.nbytes)
    text = json.dumps({**facts, "arrays": index}).encode()
    parts: list[Any] = [text + b" " * _padding(_HEADER.size + len(text))]
    for array in arrays.values():
        parts += [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, bytes(_padding(array.nbytes))]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    with path.open("wb") as file:
        file.writelines([_HEADER.pack(MAGIC, FORMAT_VERSION, checksum, len(parts[0])), *parts])


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """The JSON and the read-only arrays. Raises KeyError, TypeError or ValueError for a damaged file."""
    try:
        with path.open("rb") as file:
            checksum, length = _read_header(file.read(_HEADER.size), path)
            content = np.fromfile(file, np.uint8)
    except OSError as error:
        raise InputError(
            f"Cannot open the model {path}: {error.strerror}. Give a file that `sortal train` made, or 'hs'."
        ) from error
    content.flags.writeable = False
    if zlib.crc32(content.data) != checksum:
        raise ValueError("its checksum is wrong")
    facts = json.loads(content[:length].tobytes())
    return facts, {name: _array(content[length:], entry) for name, entry in facts.pop("arrays").items()}


def _read_header(header: bytes, path: Path) -> tuple[int, int]:
    if len(header) < _HEADER.size or not header.startswith(MAGIC):
        raise InputError(f"{path} is not a Sortal model. Give a file that `sortal train` made, or 'hs'.")
    _, version, checksum, length = _HEADER.unpack(header)
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was made by a newer Sortal (format {version}, not {FORMAT_VERSION}). Upgrade Sortal.")
    if version < 1:
        raise ValueError("it has no format version")
    return checksum, length


def _array(content: Array, entry: Mapping[str, Any]) -> Array:
    kind, shape, offset = np.dtype(entry["type"]), entry["shape"], entry["offset"]
    if kind.kind not in "biuf" or offset % _ALIGNMENT or min([offset, *shape]) < 0:
        raise ValueError("an array's description")
    return np.frombuffer(content, kind, int(np.prod(shape)), offset).reshape(shape)


def _padding(size: int) -> int:
    return -size % _ALIGNMENT
