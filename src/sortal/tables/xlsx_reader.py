"""Workbooks. A sheet is read whole, and keeps its numbers and dates."""

import fnmatch
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.tables.cells import blank_rows, mask_of, string_rows
from sortal.tables.header import HEADER_LINES, find_header, named_header
from sortal.tables.names import fold, listed
from sortal.tables.part import MemoryPart, ReadOptions
from sortal.tables.unpacking import File

MAX_CELLS = 100_000_000
_DECLARED_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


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
            # Left to guess the type of an empty column, fastexcel logs a warning.
            empty = {name: "string" for name in body.column_names if body.column(name).null_count == len(body)}
            typed = _table(
                book.load_sheet(sheet, header_row=None, skip_rows=top, schema_sample_rows=None, dtypes=empty)
            )
    used = [i for i, heading in enumerate(head[header.row]) if heading or body.column(i).null_count < len(body)]
    columns = [_best_column(body.column(i), typed.column(i)) if typed else body.column(i) for i in used]
    kept = ~blank_rows(body)
    table = pa.Table.from_arrays(columns, [head[header.row][i] for i in used])
    name = file.name if len(book.sheet_names) == 1 else f"{file.name}, sheet {sheet!r}"
    return SheetPart(name, table.filter(mask_of(kept)), np.flatnonzero(kept) + top + 1)


def sheet_grid(file: File, options: ReadOptions) -> list[list[str]]:
    """Every row of the chosen sheet, or of the first that has any."""
    with _workbook(file) as book:
        return string_rows(_choose(book, file.name, (), options.sheet)[1])


@contextmanager
def _workbook(file: File) -> Iterator[Any]:
    import fastexcel

    try:
        _check_extent(file)
        yield fastexcel.read_excel(file.path.read_bytes())
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file.name} is damaged, locked by a password or not a workbook ({str(error).splitlines()[0]}). "
            "Save it again as XLSX or CSV."
        ) from error


def _check_extent(file: File) -> None:
    """A sheet is read as a full rectangle, so one stray cell in its far corner would exhaust the memory."""
    if file.start(2) != b"PK":
        return
    with zipfile.ZipFile(file.path) as archive:
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                start = sheet.read(4096)
                # The declared extent also covers cells that have only a format, and they cost nothing.
                if _area(_DECLARED_CORNER, start) > MAX_CELLS and _area(_FILLED_CELL, start + sheet.read()) > MAX_CELLS:
                    raise InputError(
                        f"{file.name} has a sheet that spans more than the limit of {MAX_CELLS:,} cells. "
                        "Delete stray cells far from the table (Ctrl+End finds them), or save it as CSV."
                    )


def _area(cells: re.Pattern[bytes], xml: bytes) -> int:
    """The size of the rectangle from A1 that holds the matching cell references."""
    rows = columns = 0
    for cell in cells.finditer(xml):
        rows = max(rows, int(cell[2]))
        columns = max(columns, reduce(lambda number, letter: number * 26 + letter - 64, cell[1], 0))
    return rows * columns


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
