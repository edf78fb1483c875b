"""A tree as plain named arrays, for a model file. Loading maps them without a copy and trusts nothing.

Loading hands Arrow no Python or NumPy value to convert: that would import pandas, which takes longer than `ask`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.taxonomy.tree import MAX_DEPTH, Nodes, levels_of, preorder

Arrays = Mapping[str, NDArray[Any]]


def pack_strings(name: str, values: pa.Array) -> dict[str, NDArray[Any]]:
    """Strings as their UTF-8 bytes and the offsets between them."""
    _, offset_buffer, data = values.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(values) + 1, 4 * values.offset)
    return {
        f"{name}_offsets": offsets - offsets[0],
        f"{name}_bytes": np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]],
    }


def unpack_strings(name: str, arrays: Arrays, count: int) -> pa.Array:
    """The strings that `pack_strings` stored."""
    offsets, data = _vector(arrays, f"{name}_offsets", np.int32), _vector(arrays, f"{name}_bytes", np.uint8)
    _require(len(offsets) == count + 1, f"it has the wrong number of {name}")
    _require(offsets[0] == 0 and offsets[-1] == len(data), f"its {name} are cut short")
    values = pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(data))
    try:
        values.validate(full=True)
    except pa.ArrowException as error:
        raise _damaged(f"its {name} are not text") from error
    return values


def unpack_shape(arrays: Arrays) -> tuple[pa.Array, Nodes]:
    """The codes and parents, checked to be a tree in the order that node numbers rely on."""
    parents = _vector(arrays, "parents", np.int32)
    nodes = np.arange(len(parents))
    _require(len(parents) > 0, "it has no nodes")
    _require(((parents >= -1) & (parents < nodes)).all(), "a parent is out of range")
    levels = levels_of(parents)
    _require(levels.max() <= MAX_DEPTH, "it is too deep")
    _require((preorder(parents, levels) == nodes).all(), "its nodes are out of order")
    codes = unpack_strings("codes", arrays, len(parents))
    _require(len(codes.unique()) == len(codes) and not is_filled(codes).false_count, "a code is repeated or empty")
    order = np.argsort(parents, kind="stable")
    pairs = np.flatnonzero(np.diff(parents[order]) == 0)
    ascending = pc.less(_take(codes, order[pairs]), _take(codes, order[pairs + 1]))
    _require(ascending.false_count == 0, "its codes are out of order")
    return codes, parents


def is_filled(texts: pa.Array) -> pa.Array:
    """Whether each string has any text."""
    return pc.binary_length(texts).cast(pa.bool_())


def _take(values: pa.Array, places: NDArray[np.int64]) -> pa.Array:
    return values.take(pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places)]))


def _vector(arrays: Arrays, name: str, dtype: type[np.generic]) -> NDArray[Any]:
    _require(name in arrays, f"the array {name!r} is missing")
    values = np.asarray(arrays[name])
    _require(values.ndim == 1 and values.dtype == dtype, f"the array {name!r} has the wrong type")
    return np.ascontiguousarray(values)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise _damaged(fault)


def _damaged(fault: str) -> InputError:
    return InputError(f"The model's taxonomy is damaged: {fault}. Copy the model file again, or train it afresh.")
