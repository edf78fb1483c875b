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


def swallows_rows(cells: Sequence[str], delimiter: str, newline: str, width: int) -> bool:
    """Whether a cell of several lines is really several rows between two stray quotes, such as `"Bic` and `3/4"`.

    It is if its lines, split at the delimiter, make rows that are like each other.
    """
    for column, cell in enumerate(cells):
        if newline not in cell:
            continue
        if width == 1:
            return bool(re.search(r"(?<![\d/])[1357]/(?:2|4|8|16)$", cell))
        rows = [line.split(delimiter) for line in cell.split(newline)]
        rows[0][:0] = cells[:column]
        rows[-1] += cells[column + 1 :]
        *earlier, last = rows
        alike = [shared for row in earlier if (shared := _shared_kinds(row, last, column, width))]
        is_inch_or_ditto = cell[-1].isdigit() or cell.endswith((newline, delimiter))
        # Two lines of words with a comma in each are common in a real cell, so they are not enough.
        if len(alike) > 1 or (alike and (is_inch_or_ditto or "number" in alike[0] or len(alike[0]) > 1)):
            return True
    return False


def _shared_kinds(row: list[str], other: list[str], quoted: int, width: int) -> list[str]:
    """The kinds of cell that two rows both have outside the quoted column, or none if they disagree anywhere."""
    if max(len(row), len(other)) > width:
        return []
    pairs = [(_kind(a), _kind(b)) for i, (a, b) in enumerate(zip(row, other, strict=False)) if i != quoted and a and b]
    return [kind for kind, _ in pairs] if all(one == two for one, two in pairs) else []


def _kind(cell: str) -> str:
    return "prose" if cell.startswith(" ") else "number" if is_number(cell) else "word"
