"""CSV and TSV files, read a block at a time, with every cell as text."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
from pyarrow import csv

from sortal.errors import InputError
from sortal.tables.cells import blank_rows, mask_of
from sortal.tables.csv_records import Records, split_rows
from sortal.tables.decoding import encoding_of, utf8_blocks
from sortal.tables.header import HEADER_LINES, find_header
from sortal.tables.part import Dialect, Part, ReadOptions
from sortal.tables.unpacking import File

_DELIMITERS = ";\t,|"
_NO_DELIMITER = "\x1f"  # In a file of one column, a comma is part of the text.
_HEAD_BYTES = 1 << 20


class CsvPart(Part):
    """A delimited text file."""

    def __init__(self, file: File, wanted: Sequence[str], options: ReadOptions) -> None:
        self._file = file
        self._encoding = encoding_of(file, options.encoding)
        lines = _first_lines(file, self._encoding)
        self._delimiter, self._titles = _layout(file.name, lines, wanted)
        rows = [cells for _, cells in split_rows("".join(lines[self._titles :]), self._delimiter)]
        if len(rows[0]) == 1:
            self._delimiter = _NO_DELIMITER
        _, block = next(self._blocks(_HEAD_BYTES))
        _, headings = next(split_rows(block.decode(), self._delimiter))
        super().__init__(file.name, headings, [pa.string()] * len(headings))
        # A .tsv file has tabs by its name, and a .csv file made from it should not inherit them.
        is_tsv = (file.suffix, self._delimiter) == (".tsv", "\t")
        delimiter = "," if is_tsv or self._delimiter == _NO_DELIMITER else self._delimiter
        newline = "\r\n" if lines[self._titles].endswith("\r\n") else "\n"
        self.dialect = Dialect(delimiter, _decimal_mark(rows, self._delimiter), newline, self._encoding)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        rows, header = 0, 1
        for line, block in self._blocks():
            table = self._parsed(block, line).slice(header)
            header = 0
            rows += len(table)
            yield table
        self.rows = rows

    def where(self, row: int) -> str:
        remaining = row + 1  # The header comes first.
        for line, block in self._blocks():
            count = len(self._parsed(block, line))
            if remaining < count:
                rows = split_rows(block.decode(), self._delimiter)
                starts = [n for n, cells in rows if self._is_row(cells)]
                return f"{self.name}, line {line + starts[remaining]}"
            remaining -= count
        return super().where(row)

    def _is_row(self, cells: list[str]) -> bool:
        if len(self.schema) == 1:
            return bool(cells)
        return any(cells) if len(cells) == len(self.schema) else bool("".join(cells).strip())

    def _blocks(self, size: int | None = None) -> Iterator[tuple[int, bytes]]:
        chunks = utf8_blocks(self._file, self._encoding, size)
        return Records(self._file.name, self._delimiter).blocks(chunks, self._titles)

    def _parsed(self, block: bytes, line: int) -> pa.Table:
        try:
            table = csv.read_csv(
                pa.BufferReader(b"\n" + block if block.startswith(b"\xef\xbb\xbf") else block),
                csv.ReadOptions(column_names=self.schema.names, use_threads=False, block_size=len(block) + 2),
                csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True),
                csv.ConvertOptions(column_types=self.schema, check_utf8=False),
            )
        except pa.ArrowInvalid:
            return self._parsed_ragged(block, line)
        if table.num_columns > 1 and (blank := blank_rows(table)).any():
            return table.filter(mask_of(~blank))
        return table

    def _parsed_ragged(self, block: bytes, line: int) -> pa.Table:
        """Spreadsheets leave out empty cells at the end of a row, or add some."""
        width, rows = len(self.schema), []
        for before, cells in split_rows(block.decode(), self._delimiter):
            if "".join(cells[width:]).strip():
                raise InputError(
                    f"{self.name}, line {line + before}: the row has {len(cells)} cells, but the header has {width}. "
                    f"Put quotes around any cell that contains {self._delimiter!r}."
                )
            if self._is_row(cells):
                rows.append(cells[:width] + [""] * (width - len(cells)))
        columns = [pa.array([cells[index] for cells in rows], pa.string()) for index in range(width)]
        return pa.Table.from_arrays(columns, schema=self.schema)


def csv_grid(file: File, options: ReadOptions) -> list[list[str]]:
    """Every row of a small file, from its first line on."""
    encoding = encoding_of(file, options.encoding)
    delimiter, _ = _layout(file.name, _first_lines(file, encoding), ())
    blocks = Records(file.name, delimiter).blocks(utf8_blocks(file, encoding))
    return [cells for _, block in blocks for _, cells in split_rows(block.decode(), delimiter)]


def _first_lines(file: File, encoding: str) -> list[str]:
    head = next(utf8_blocks(file, encoding, _HEAD_BYTES), b"").decode()
    if "\0" in head[:4] and head[:200].count("\0") > len(head[:200]) // 4:
        raise InputError(f"{file.name} is not plain text. If it is UTF-16 with no mark, give --encoding utf-16-le.")
    return list(islice(io.StringIO(head, newline=""), 2 * HEADER_LINES))


def _layout(name: str, lines: list[str], wanted: Sequence[str]) -> tuple[str, int]:
    """The delimiter, and the number of lines above the header."""
    present = [mark for mark in _DELIMITERS if any(mark in line for line in lines)] or [","]
    readings = [list(split_rows("".join(lines), mark)) for mark in present]
    header = find_header([[cells for _, cells in reading] for reading in readings], wanted)
    if header is None:
        raise InputError(f"{name} is empty. A table needs at least a row of column names.")
    return present[header.grid], readings[header.grid][header.row][0]


def _decimal_mark(rows: list[list[str]], delimiter: str) -> str:
    """The mark in the file's own fractions. Without any, semicolons imply decimal commas."""
    fractions = (re.fullmatch(r"[-R$ ]*(?:\d+|[\d.]+(?=,))([.,])(?:\d\d?|\d{4,})", c) for row in rows for c in row)
    marks = {fraction[1] for fraction in fractions if fraction}
    return "," if delimiter in ";\t|" and ("," in marks or (delimiter == ";" and not marks)) else "."
