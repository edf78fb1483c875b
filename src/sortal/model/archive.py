"""The model file: a fixed header, JSON, and aligned named arrays. Nothing in it is code."""

import json
import mmap
import os
import struct
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sortal.core import Array
from sortal.errors import InputError

FORMAT_VERSION = 1
MAGIC = b"\x89SORTAL\n"
_HEADER = struct.Struct("<8sIIQ")  # Magic, format version, CRC-32 of all that follows the header, length of the JSON.
_ALIGNMENT = 64
_SMALLEST_MAPPED = 8 << 20  # A smaller file is read, and so is safe from whatever happens to it later.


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


class Archive:
    """A model file's JSON and read-only arrays. Raises KeyError, TypeError or ValueError for a damaged file."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        try:
            with path.open("rb") as file:
                self._checksum, length = _read_header(file.read(_HEADER.size), path)
                self._seen = os.fstat(file.fileno())
                # Windows would not let a mapped file be replaced by a new model.
                self._is_mapped = self._seen.st_size >= _SMALLEST_MAPPED and os.name == "posix"
                self._content = _mapped(file) if self._is_mapped else np.frombuffer(file.read(), np.uint8)
        except OSError as error:
            raise InputError(
                f"Cannot open the model {path}: {error.strerror}. Give a file that `sortal train` made, or 'hs'."
            ) from error
        if zlib.crc32(self._content.data) != self._checksum:
            raise ValueError("its checksum is wrong")
        self.facts: dict[str, Any] = json.loads(self._content[:length].tobytes())
        self.arrays = {name: _array(self._content[length:], entry) for name, entry in self.facts.pop("arrays").items()}

    def __getstate__(self) -> dict[str, Any]:
        return {"_is_mapped": False}  # A pickled model has its own copy of the arrays.

    def check_intact(self) -> None:
        """Refuse to go on if the mapped file has been written over. Replacing or deleting it does no harm."""
        if not self._is_mapped:
            return
        with suppress(OSError):
            now, seen = self._path.stat(), self._seen
            if os.path.samestat(now, seen) and (now.st_size, now.st_mtime_ns) != (seen.st_size, seen.st_mtime_ns):
                if now.st_size != seen.st_size or zlib.crc32(self._content.data) != self._checksum:
                    raise InputError(
                        f"The model {self._path.name} was written over while in use. Load it again. To change a model "
                        "that is in use, move the new file into its place instead of copying it there."
                    )
                self._seen = now


def _mapped(file: BinaryIO) -> Array:
    """All that follows the header, in memory that processes share."""
    return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8, offset=_HEADER.size)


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
