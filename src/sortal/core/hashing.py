"""A quick hash of each text's bytes."""

from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core.compiled import Array, kernel, step, u64
from sortal.core.intrinsics import eight_bytes
from sortal.core.tokeniser import BASE, text_buffers


def byte_keys(texts: pa.Array) -> Array:
    """One key per text, shared only by texts that are equal to the byte. No key is 0."""
    return _hashes(*text_buffers(texts))


@step
def _mixed(value: Any) -> Any:
    value = (value ^ value >> u64(32)) * BASE
    return (value ^ value >> u64(29)) * BASE


@kernel
def _hashes(data: Array, offsets: Array) -> Array:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(keys)):
        at, end = offsets[row], offsets[row + 1]
        value, tail = u64(end - at) * BASE, u64(0)
        while at + 8 <= end:
            value, at = _mixed(value ^ eight_bytes(data, at)), at + 8
        for rest in range(at, end):
            tail = tail << u64(8) | u64(data[rest])
        keys[row] = _mixed(_mixed(value ^ tail)) | u64(1)
    return keys
