"""What the readers of NF-e invoices and OCDS releases share: many files become one table, with a row for each item."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Protocol

import pyarrow as pa

from sortal.tables.part import MemoryPart, Part
from sortal.tables.unpacking import File

_ROWS_AT_ONCE = 4096

# The columns that both readers start with. Every command finds these names with no option.
ITEM_COLUMNS = {
    "description": pa.string(),
    "code": pa.string(),
    "quantity": pa.float64(),
    "unit": pa.string(),
    "unit_price": pa.float64(),
    "amount": pa.float64(),
    "buyer": pa.string(),
    "date": pa.date32(),
    "status": pa.string(),
    "supplier": pa.string(),
}


class DocumentReader(Protocol):
    """Reads all of a run's files of one format together, since one file may repeat, amend or cancel another."""

    def add(self, file: File) -> None:
        """Read one more file."""

    def part(self) -> Part:
        """The items of all the files. Logs what was passed over."""


class ItemsPart(MemoryPart):
    """Items whose place is given by their document's id and their own, since they have no line."""

    def __init__(self, first_file: str, files: int, table: pa.Table, document_column: str) -> None:
        super().__init__(first_file + (f" and {files - 1:,} more" if files > 1 else ""), table)
        self._document_column = document_column

    def where(self, row: int) -> str:
        document, item = (self.table[name][row].as_py() for name in (self._document_column, "item"))
        return f"{self.name}, {self._document_column} {document}, item {item}" if document else super().where(row)


def table_of(rows: Iterable[Mapping[str, Any]], schema: pa.Schema) -> pa.Table:
    """Rows as a table. Only a few thousand are held as Python objects at a time."""
    rows, batches = iter(rows), []
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        batches.append(pa.RecordBatch.from_pylist(some, schema))
    return pa.Table.from_batches(batches, schema).combine_chunks()
