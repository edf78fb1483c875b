"""Workbooks. A sheet is read whole, and its cells keep their types."""

import fnmatch
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.cells import spelled
from sortal.tables.header import HEADER_LINES, Header, header_row
from sortal.tables.names import fold, key, listed
from sortal.tables.part import BLANK, REPEATED, TITLE, MemoryPart, ReadOptions
from sortal.tables.roles import LAST_RESORTS, USUAL_NAMES, has_role
from sortal.tables.unpacking import File, plain_files
from sortal.tables.xlsx_cells import column_number, column_of, show_padded_codes

MAX_CELLS = 100_000_000
_DECLARED_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')

Cells = list[list[Any]]  # A sheet's rows from A1 on, with None for an empty cell.


class SheetPart(MemoryPart):
    """The table on a sheet."""

    is_sheet = True

    def __init__(self, name: str, cells: Cells, header: Header) -> None:
        titles = header.count_titles(lambda row: f"{name}, row {row + 1}")
        passed = Counter({TITLE: titles, BLANK: header.start - titles})
        self._numbers = []  # Of the rows that are items, as the sheet numbers them.
        for number, row in enumerate(cells[header.end :], header.end + 1):
            if row.count(None) + row.count("") == len(row):
                passed[BLANK] += 1
            elif len(header.spellings.intersection(row)) > 1 and header.is_repeated_by(
                _strings(row), f"{name}, row {number}"
            ):
                passed[REPEATED] += 1
            else:
                self._numbers.append(number)
        values = list(zip(*(cells[number - 1] for number in self._numbers), strict=True)) or [()] * len(cells[0])
        used = [i for i, heading in enumerate(header.headings) if heading or values[i].count(None) < len(values[i])]
        arrays, stored = zip(*(column_of(header.headings[i], values[i]) for i in used), strict=True)
        super().__init__(name, pa.Table.from_arrays(arrays, [header.headings[i] for i in used]))
        names = dict(zip(used, self.schema.names, strict=True))
        self.other_names = {names[column]: others for column, others in header.other_names.items()}
        self.stored_values = {own: found for own, found in zip(self.schema.names, stored, strict=True) if found}
        self.passed_over = passed

    def where(self, row: int) -> str:
        return f"{self.name}, row {self._numbers[row]}"


def read_sheet(file: File, wanted: Sequence[str], options: ReadOptions) -> SheetPart:
    """The table on the chosen sheet, or on the only one that has the wanted columns."""
    with _workbook(file) as book:
        sheet = _choose(book, file.name, wanted, options.sheet)
        name = file.name if len(book.sheet_names) == 1 else f"{file.name}, sheet {sheet.name!r}"
        cells = _all_cells(file, sheet)
    header = _header(cells, wanted)
    if header is None:
        raise InputError(f"The sheet {sheet.name!r} of {file.name} is empty. Choose another with `sheet=`.")
    return SheetPart(name, cells, header)


def sheet_grid(file: File, options: ReadOptions) -> list[list[str]]:
    """Every row of the chosen sheet, or of the first that has any."""
    with _workbook(file) as book:
        return list(map(_strings, _all_cells(file, _choose(book, file.name, (), options.sheet))))


def sheet_names(path: str | Path) -> list[str]:
    """A workbook's visible sheets that are not empty. Any other file has none."""
    file = next(plain_files(Path(path).expanduser()))
    if file.start(4) not in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return []
    with _workbook(file) as book:
        return [sheet.name for sheet in _visible_sheets(book)]


@contextmanager
def _workbook(file: File) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_extent(file)
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError) as error:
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
        rows, columns = max(rows, int(cell[2])), max(columns, column_number(cell[1].decode()))
    return rows * columns


def _choose(book: Any, name: str, wanted: Sequence[str], given: str | None) -> Any:
    """The sheet that was named, or else the only visible one with a wanted column, or else the first."""
    if given is not None:
        for sheet in book.sheet_names:
            if fold(sheet) == fold(given):
                return _sheet(book, sheet)
        raise InputError(f"{name} has no sheet {given!r}. Its sheets are {listed(book.sheet_names)}.")
    sheets = _visible_sheets(book) or [_sheet(book, book.sheet_names[0])]
    fitting = [sheet for sheet in sheets if len(sheets) > 1 and _has_wanted(sheet, wanted)]
    if len(fitting) > 1:
        names = listed([sheet.name for sheet in fitting])
        raise InputError(f"{name} has a table on each of the sheets {names}. Choose one with `sheet=`.")
    return (fitting or sheets)[0]


def _visible_sheets(book: Any) -> list[Any]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    sheets = (_sheet(book, sheet.name) for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown)
    return [sheet for sheet in sheets if sheet.width]


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _has_wanted(sheet: Any, wanted: Sequence[str]) -> bool:
    header = _header(sheet.to_python(skip_empty_area=False, nrows=2 * HEADER_LINES, empty_as_none=True), wanted)
    roles = [one for one in wanted if one in USUAL_NAMES]
    names = {key(name) for one in wanted if one for name in (one, *LAST_RESORTS.get(one, ()))}
    return header is not None and any(key(name) in names or has_role(name, *roles) for name in header.headings)


def _header(cells: Cells, wanted: Sequence[str]) -> Header | None:
    grid = list(map(_strings, cells[: 2 * HEADER_LINES]))
    found = header_row(grid, wanted)
    return found and Header(grid, found[1])


def _all_cells(file: File, sheet: Any) -> Cells:
    cells: Cells = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    if file.start(2) == b"PK":
        with zipfile.ZipFile(file.path) as archive:
            show_padded_codes(cells, archive, sheet.name)
    return cells


def _strings(row: Sequence[Any]) -> list[str]:
    return [spelled(cell) or "" for cell in row]
