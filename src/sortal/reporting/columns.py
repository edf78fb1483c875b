"""Small tools for reading a table in batches without keeping its rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.tables import Source, codes_of, texts_of

TEXT_LENGTH = 140


class Distinct:
    """Numbers the distinct values of a column as its batches go by. Number 0 is the empty cell."""

    def __init__(self) -> None:
        self.values = pa.nulls(1, pa.string())

    def numbers(self, cells: pa.Array) -> Array:
        encoded = codes_of(cells).dictionary_encode(null_encoding="encode")
        numbers = pc.index_in(encoded.dictionary, value_set=self.values).fill_null(-1).to_numpy().copy()
        new = np.flatnonzero(numbers < 0)
        numbers[new] = len(self.values) + np.arange(len(new))
        self.values = pa.concat_arrays([self.values, encoded.dictionary.take(new)])
        return np.asarray(numbers[encoded.indices.to_numpy()])


def rows_at(source: Source, rows: Array, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """Some rows of a table, whose numbers are given in ascending order."""
    start = 0
    for batch in source.batches(columns):
        first, last = np.searchsorted(rows, [start, start + len(batch)])
        yield batch.take(rows[first:last] - start)
        start += len(batch)
        if last == len(rows):
            break


def short_texts(source: Source, rows: Array, columns: Sequence[str]) -> dict[int, str]:
    """The text of each of some rows, on one line and cut to a length that a page can show."""
    if not len(rows) or not columns:
        return {}
    rows = np.unique(rows)
    texts = (text for batch in rows_at(source, rows, columns) for text in texts_of(batch, columns).to_pylist())
    lines = (" ".join(text.split()) for text in texts)
    cut = (line if len(line) <= TEXT_LENGTH else line[:TEXT_LENGTH] + "…" for line in lines)
    return dict(zip(rows.tolist(), cut, strict=True))


def row_hashes(batch: pa.RecordBatch, columns: Sequence[str]) -> Array:
    """A 64-bit hash of each row's cells. It is good within one run only."""
    cells = (codes_of(batch[name]).to_pylist() for name in columns)
    return np.fromiter(map(hash, zip(*cells, strict=True)), np.int64, len(batch))
