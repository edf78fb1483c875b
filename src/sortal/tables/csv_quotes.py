"""Quotes in delimited text.

A stray quote makes a CSV parser join the lines after it into one cell, and Arrow's does so without a word. So Arrow is
given only rows that are properly quoted. The others go to Python's strict parser, which says where they fail.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables.cells import single
from sortal.tables.names import is_number
from sortal.tables.part import MAX_ROW_BYTES

_QUOTED = '"[^"]*(?:""[^"]*)*"'
_MANY_QUOTED_CELLS = 20
_INCH_FRACTION = re.compile(r"(?<![\d/])[1357]/(?:2|4|8|16)$")
_DECIMAL_COMMA = re.compile(r"(\s\d{1,3}),(?=\d{1,3}(?![\d.]|,\S))")  # As in `LUVA 7,5`.


class TextRow(NamedTuple):
    """A row's cells, and the index of its first line."""

    line: int
    cells: list[str]
    unclosed: bool = False  # A quote opens a cell and does not close it. The cells are then those of one line.
    may_close: bool = False  # The text ended inside that quote, so more text could still close it.


def well_quoted_length(text: bytes, delimiter: str) -> int:
    """How many bytes at the start of some whole lines are properly quoted rows."""
    if b'"' not in text:
        return len(text)
    mark = f"\\x{ord(delimiter):02x}"
    cell = rf'(?:{_QUOTED}|(?:[^"{mark}\r\n][^{mark}\r\n]*)?)'
    rest = pc.replace_substring_regex(single(text, pa.large_binary()), rf"\A(?:(?:{cell}{mark})*{cell}[\r\n])*", "")
    return len(text) - int(pc.binary_length(rest)[0].as_py())


def split_rows(lines: Sequence[str], delimiter: str) -> Iterator[TextRow]:
    """The rows of some lines. In a cell such as `"Bic" pen`, the quotes are part of the text."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
    line = 0
    while line < len(lines):
        first = line
        reader = csv.reader((lines[index] for index in range(first, len(lines))), delimiter=delimiter, strict=True)
        try:
            for cells in reader:
                yield TextRow(line, cells)
                line = first + reader.line_num
        except csv.Error as error:
            mark = re.escape(delimiter)
            found = re.findall(f"(?:({_QUOTED})|([^{mark}]*)){mark}", lines[line].rstrip("\r\n") + delimiter)
            cells = [quoted[1:-1].replace('""', '"') if quoted else bare for quoted, bare in found]
            unclosed = any(bare.startswith('"') and '"' not in bare[1:].replace('""', "") for _, bare in found)
            yield TextRow(line, cells, unclosed, may_close=unclosed and "end of data" in str(error))
            line += 1


class StrayQuotes:
    """Tells a cell of several lines from several rows between two stray quotes, such as `"Bic` and `3/4"`.

    Both are valid CSV. The lines are rows if, split at the delimiter, most have the same kinds of cell as the last.
    """

    def __init__(self, delimiter: str, newline: str, width: int) -> None:
        self._delimiter, self._newline, self._width = delimiter, newline, width
        self._quotes_are_usual = False

    def observe(self, text: bytes) -> None:
        """Note whether a program quoted this file's cells. Stray quotes are then unlikely, and need more evidence."""
        if not self._quotes_are_usual and b'"' in text:
            openings = text.count(b'\n"') + text.count(f'{self._delimiter}"'.encode())
            self._quotes_are_usual = openings >= _MANY_QUOTED_CELLS

    def may_join_rows(self, cells: pa.Array) -> pa.Array:
        """A quick first test of cells that have line ends."""
        if not self._quotes_are_usual:
            return cells.is_valid()
        mark = rf"\x{ord(self._delimiter):02x}"
        ends_like_a_row = rf"{mark}[^\r\n]*(?:\r\n|\r|\n)+(?:[^\r\n]*[\d{mark}])?$"
        return pc.match_substring_regex(cells, ends_like_a_row)

    def join_rows(self, cells: Sequence[str]) -> bool:
        """Whether one of a row's cells holds other rows."""
        return any(self._holds_rows(cells, column) for column, cell in enumerate(cells) if self._newline in cell)

    def _holds_rows(self, cells: Sequence[str], column: int) -> bool:
        cell = cells[column]
        if self._width == 1:
            return not self._quotes_are_usual and bool(_INCH_FRACTION.search(cell))
        if self._delimiter == "," and (self._quotes_are_usual or not _INCH_FRACTION.search(cell)):
            cell = _DECIMAL_COMMA.sub(r"\1.", cell)
        rows = [line.split(self._delimiter) for line in cell.split(self._newline)]
        rows[0][:0] = cells[:column]
        rows[-1] += cells[column + 1 :]
        *earlier, last = rows
        earlier = [row for row in earlier if any(row)]
        alike = [kinds for row in earlier if (kinds := self._shared_kinds(row, last, column))]
        is_inch_or_ditto = cell[-1] in f"0123456789\r\n{self._delimiter}"
        if not alike and is_inch_or_ditto:  # The closing quote may stand in a section with other columns.
            alike = [kinds for row in earlier[1:] if (kinds := self._shared_kinds(row, rows[0], column))]
        if not alike:
            return False
        has_numbers, all_alike = "number" in alike[0], len(alike) == len(earlier)
        if self._quotes_are_usual:
            return is_inch_or_ditto and has_numbers and all_alike
        if has_numbers:
            return is_inch_or_ditto or 2 * len(alike) >= len(earlier)
        # A comma between two words is common in a real cell, so one such line is not enough.
        return all_alike and len(last) == self._width and (is_inch_or_ditto or sum(map(len, alike)) > 1)

    def _shared_kinds(self, row: list[str], other: list[str], quoted: int) -> list[str]:
        """The kinds of cell that two rows both have, if they agree in all columns and one follows the quoted cell."""
        if not min(quoted + 2, self._width) <= len(row) <= self._width or not quoted < len(other) <= self._width:
            return []
        cells = enumerate(zip(row, other, strict=False))
        pairs = [(_kind(one), _kind(two)) for column, (one, two) in cells if column != quoted and one and two]
        return [kind for kind, _ in pairs] if all(one == two for one, two in pairs) else []


def _kind(cell: str) -> str:
    return "prose" if cell.startswith(" ") else "number" if is_number(cell) else "word"
