"""A table's columns, read in one pass and held as a number for each row. Texts are never held."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.tables import Source, codes_of, fold
from sortal.tables.cells import whole

Array = NDArray[Any]


class Column(NamedTuple):
    """The distinct values, with null for an empty cell, and which of them each row has."""

    values: pa.Array
    of_row: Array

    def where(self, test: Callable[[str], object]) -> Array:
        """The rows whose value, in lower case and without accents, passes the test."""
        passed = np.array([bool(value and test(fold(value))) for value in self.values.to_pylist()], np.bool_)
        found: Array = passed[self.of_row]
        return found

    def first_rows(self) -> Array:
        """The first row that has each value."""
        return np.unique(self.of_row, return_index=True)[1]

    def filled(self) -> Array:
        """The rows whose cell is not empty."""
        found: Array = self.values.is_valid().to_numpy(zero_copy_only=False)[self.of_row]
        return found


def gathered(batches: Iterable[pa.RecordBatch], names: Iterable[str]) -> dict[str, Column]:
    """The named columns of a stream of at least one batch."""
    pieces: dict[str, list[pa.Array]] = {name: [] for name in names}
    for batch in batches:
        for name, own in pieces.items():
            own.append(codes_of(batch.column(name)).dictionary_encode(null_encoding="encode"))
    return {name: _united(own) for name, own in pieces.items()}


def _united(pieces: list[pa.Array]) -> Column:
    united = column_of(pa.concat_arrays([piece.dictionary.cast(pa.large_string()) for piece in pieces]))
    starts = np.cumsum([0, *(len(piece.dictionary) for piece in pieces[:-1])])
    rows = [united.of_row[start:][piece.indices.to_numpy()] for start, piece in zip(starts, pieces, strict=True)]
    return Column(united.values, np.concatenate(rows))


def column_of(cells: pa.Array) -> Column:
    encoded = pc.dictionary_encode(whole(cells), null_encoding="encode")
    return Column(encoded.dictionary, encoded.indices.to_numpy())


def combined(keys: Sequence[Array]) -> Array:
    """One number for each row, shared by the rows that agree in every key and ordered as the keys are."""
    numbers = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        shifted = key.astype(np.int64) - key.min(initial=0)
        numbers = np.unique(numbers * (shifted.max(initial=0) + 1) + shifted, return_inverse=True)[1]
    return numbers


def rows_at(source: Source, rows: Array, columns: Sequence[str]) -> pa.Table:
    """Some rows of a table, given in ascending order."""
    start, found = 0, []
    for batch in source.batches(columns):
        first, last = np.searchsorted(rows, [start, start + len(batch)])
        found.append(batch.take(rows[first:last] - start))
        start += len(batch)
        if last == len(rows):
            break
    return pa.Table.from_batches(found)
