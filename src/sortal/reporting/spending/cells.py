"""Adds up rows that share some keys, such as a node and a buyer. One such sum is a cell."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from sortal.core import Array

Columns = dict[str, Array]
# `units` is money in whole units, so that sums are exact. `gross` is the same with refunds taken as positive.
SUMS = ("rows", "units", "gross", "missing")
_LAST_ROW = 2**32 - 1
_PENDING_CELLS = 1 << 18


def cells_of_rows(numbers: Array, units: Array, missing: Array) -> Columns:
    """A cell for each row. `largest` packs the row's size before its number, so a maximum finds the largest row."""
    gross = np.abs(units)
    largest = gross.astype(np.float32).view(np.int32).astype(np.int64) << 32 | (_LAST_ROW - numbers)
    rows = np.ones(len(units), np.int64)
    return {"rows": rows, "units": units, "gross": gross, "missing": missing.astype(np.int64), "largest": largest}


def largest_rows(cells: Columns) -> tuple[Array, Array]:
    """The number of each cell's largest row, and that row's size in units, to seven digits."""
    sizes = (cells["largest"] >> 32).astype(np.int32).view(np.float32).astype(np.int64)
    return _LAST_ROW - (cells["largest"] & _LAST_ROW), sizes


def add_up(pieces: Iterable[Columns], keys: Sequence[str]) -> Columns:
    """Merge the cells that agree in the keys, and sort them by the keys. Memory follows the result, not the input."""
    pending: list[pa.Table] = []
    for piece in pieces:
        pending.append(_merged([pa.table({name: piece[name] for name in (*keys, *SUMS, "largest")})], keys))
        if sum(map(len, pending[1:])) > max(len(pending[0]), _PENDING_CELLS):
            pending = [_merged(pending, keys)]
    table = _merged(pending, keys).sort_by([(key, "ascending") for key in keys])
    return {name: table[name].to_numpy() for name in table.column_names}


def selected(cells: Mapping[str, Array], chosen: Array) -> Columns:
    """Some of the cells, by a mask or by position."""
    return {name: values[chosen] for name, values in cells.items()}


def _merged(tables: list[pa.Table], keys: Sequence[str]) -> pa.Table:
    how = dict.fromkeys(SUMS, "sum") | {"largest": "max"}
    merged = pa.concat_tables(tables).group_by(list(keys), use_threads=False).aggregate(list(how.items()))
    return pa.table({key: merged[key] for key in keys} | {name: merged[f"{name}_{how[name]}"] for name in how})
