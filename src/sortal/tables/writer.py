"""What the writer of every format provides, and the form that result columns take in a file."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import BinaryIO

import pyarrow as pa

from sortal.tables.cells import whole
from sortal.tables.part import BATCH_ROWS
from sortal.tables.source import Source

PROBABILITY_DECIMALS = 6


class Writer(ABC):
    """Takes batches or tables of one schema. `rows` counts them, and `escaped` the cells kept from being formulas."""

    def __init__(self, stream: BinaryIO, like: Source | None) -> None:
        self.rows = 0
        self.escaped = 0
        self._stream = stream
        self._like = like
        self._started = False

    def write(self, data: pa.RecordBatch | pa.Table) -> None:
        """Add rows."""
        if not self._started:
            self._start(data.schema)
            self._started = True
        for start in range(0, data.num_rows, BATCH_ROWS):
            piece = data.slice(start, BATCH_ROWS)
            self._add([whole(column) for column in piece.columns])
            self.rows += piece.num_rows

    def finish(self) -> None:
        """Complete the file. If nothing was written, it has the input's columns and no rows."""
        if not self._started:
            self._start(self._like.schema if self._like else pa.schema([]))

    def close(self) -> None:  # noqa: B027
        """Release what the writer holds, whether or not it finished."""

    @abstractmethod
    def _start(self, schema: pa.Schema) -> None: ...

    @abstractmethod
    def _add(self, columns: list[pa.Array]) -> None: ...

    def _headings(self, schema: pa.Schema) -> list[str]:
        """Blank and repeated headings come back as they were."""
        headings = self._like.headings if self._like else {}
        return [headings.get(name, name) for name in schema.names]


def is_probability(field: pa.Field) -> bool:
    """Whether this is one of Sortal's own float columns, which text formats round."""
    return bool(field.name.startswith("sortal_") and pa.types.is_floating(field.type))


def compacted(array: pa.DictionaryArray) -> pa.DictionaryArray:
    """The same values over a dictionary of only those in use: a batch has few of a large taxonomy's names."""
    used = array.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, array.dictionary.take(used.dictionary), safe=False)


def by_value(array: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply a change cell by cell, but to each value of a dictionary only once."""
    if not pa.types.is_dictionary(array.type):
        return change(array)
    array = compacted(array)
    return change(array.dictionary).take(array.indices)
