"""Workbooks. A sheet is read whole, and keeps its numbers and dates."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.tables.cells import blank_rows, string_rows
from sortal.tables.header import HEADER_LINES, find_header, named_header
from sortal.tables.names import fold, listed
from sortal.tables.part import MemoryPart, ReadOptions
from sortal.tables.unpacking import File


class SheetPart(MemoryPart):
    """A sheet's rows, and their numbers in the sheet."""

    def __init__(self, name: str, table: pa.Table, numbers: Any) -> None:
        super().__init__(name, table)
        self._numbers = numbers

    def where(self, row: int) -> str:
        return f"{self.name}, row {self._numbers[row]}"


def read_sheet(file: File, wanted: Sequence[str], options: ReadOptions) -> SheetPart:
    """The table on the chosen sheet, or on the only one that has the wanted columns."""
    with _workbook(file) as book:
        sheet, strings = _choose(book, file.name, wanted, options.sheet)
        head = _head(strings)
        header = find_header([head], wanted)
        if header is None:
            raise InputError(f"The sheet {sheet!r} of {file.name} is empty. Choose another with --sheet.")
        top = header.row + 1
        body, typed = strings.slice(top), None
        if len(body):
            typed = _table(book.load_sheet(sheet, header_row=None, skip_rows=top, schema_sample_rows=None))
    used = [i for i, heading in enumerate(head[header.row]) if heading or body.column(i).null_count < len(body)]
    columns = [_best_column(body.column(i), typed.column(i)) if typed else body.column(i) for i in used]
    kept = np.flatnonzero(~blank_rows(body))
    table = pa.Table.from_arrays(columns, [head[header.row][i] for i in used])
    name = file.name if len(book.sheet_names) == 1 else f"{file.name}, sheet {sheet!r}"
    return SheetPart(name, table if len(kept) == len(table) else table.take(kept), kept + top + 1)


def sheet_grid(file: File, options: ReadOptions) -> list[list[str]]:
    """Every row of the chosen sheet, or of the first that has any."""
    with _workbook(file) as book:
        return string_rows(_choose(book, file.name, (), options.sheet)[1])


@contextmanager
def _workbook(file: File) -> Iterator[Any]:
    import fastexcel

    try:
        yield fastexcel.read_excel(file.path.read_bytes())
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{file.name} is damaged, locked by a password or not a workbook ({str(error).splitlines()[0]}). "
            "Save it again as XLSX or CSV."
        ) from error


def _choose(book: Any, name: str, wanted: Sequence[str], given: str | None) -> tuple[str, pa.Table]:
    """A sheet's name, and its cells as strings."""
    names = book.sheet_names
    if given is not None:
        names = [sheet for sheet in names if fold(sheet) == fold(given)][:1]
        if not names:
            raise InputError(f"{name} has no sheet {given!r}. Its sheets are {listed(book.sheet_names)}.")
    sheets = [book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string") for sheet in names]
    shown = [sheet for sheet in sheets if sheet.visible == "visible" and sheet.width] or sheets[:1]
    tables = {sheet.name: _table(sheet) for sheet in shown}
    fitting = [sheet for sheet, table in tables.items() if named_header([_head(table)], wanted)]
    if len(fitting) > 1:
        raise InputError(f"{name} has a table on each of the sheets {listed(fitting)}. Choose one with --sheet.")
    chosen = fitting[0] if fitting else shown[0].name
    return chosen, tables[chosen]


def _table(sheet: Any) -> pa.Table:
    return pa.Table.from_batches([sheet.to_arrow()])


def _head(strings: pa.Table) -> list[list[str]]:
    return string_rows(strings.slice(0, 2 * HEADER_LINES))


def _best_column(strings: pa.ChunkedArray, typed: pa.ChunkedArray) -> pa.ChunkedArray:
    """The typed column, unless typing it lost a cell such as `NA`. Whole numbers and dates get their own types."""
    if typed.null_count > strings.null_count or typed.null_count == len(typed):
        return strings
    if pa.types.is_floating(typed.type) or pa.types.is_timestamp(typed.type):
        narrow = typed.cast(pa.int64() if pa.types.is_floating(typed.type) else pa.date32(), safe=False)
        if pc.all(pc.equal(narrow.cast(typed.type, safe=False), typed)).as_py():
            return narrow
    return typed
