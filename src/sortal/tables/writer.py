"""What the writer of every format provides, and the form that result columns take in a file."""

import re
from abc import ABC, abstractmethod
from typing import BinaryIO

import pyarrow as pa

from sortal.tables.cells import bytes_of, whole
from sortal.tables.part import BATCH_ROWS
from sortal.tables.source import Source

PROBABILITY_DECIMALS = 6
_PROBABILITY = re.compile(r"sortal_(wrong|\w*confidence(_\d+)?)")


class Writer(ABC):
    """Takes batches or tables of one schema. `rows` counts them, and `escaped` the cells kept from being formulas."""

    def __init__(self, stream: BinaryIO, like: Source | None) -> None:
        self.rows = 0
        self.escaped = 0
        self.columns: list[str] = []
        self._stream = stream
        self._like = like
        self._started = False

    def write(self, data: pa.RecordBatch | pa.Table) -> None:
        """Add rows."""
        if not self._started:
            self._start(data.schema)
            self._started, self.columns = True, data.schema.names
        for start in range(0, data.num_rows, BATCH_ROWS):
            piece = data.slice(start, BATCH_ROWS)
            self._add([whole(column) for column in piece.columns])
            self.rows += piece.num_rows

    def finish(self) -> None:
        """Complete the file. If nothing was written, it has the input's columns and no rows."""
        if not self._started:
            self.write(pa.Table.from_batches([], self._like.schema if self._like else pa.schema([])))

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
    """Whether this is one of Sortal's columns of probabilities, the only numbers that CSV and XLSX round."""
    return bool(_PROBABILITY.fullmatch(field.name) and pa.types.is_floating(field.type))


def joined_bytes(strings: pa.Array) -> bytes:
    """All the strings, none of them null, one after another in UTF-8."""
    return bytes_of(strings)[1].tobytes()
