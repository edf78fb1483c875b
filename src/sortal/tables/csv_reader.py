"""CSV and TSV files, read a block at a time, with every cell as text."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from sortal.errors import InputError
from sortal.tables.cells import blank_rows, bytes_of, floats_of, mask_of, string_rows, strings_of, text_array
from sortal.tables.csv_quotes import StrayQuotes, TextRow, split_rows, well_quoted_length
from sortal.tables.decoding import encoding_of, utf8_blocks
from sortal.tables.header import HEADER_LINES, Header, header_row
from sortal.tables.part import BLANK, MAX_ROW_BYTES, REPEATED, TITLE, Dialect, Part, ReadOptions, row_too_long
from sortal.tables.unpacking import File

_DELIMITERS = ";\t,|"
_NO_DELIMITER = "\x1f"  # In a file of one column, a comma is part of the text.
_HEAD_BYTES = 1 << 16
_BLANK_LINES = [space * count for space in " \t" for count in range(17)]
_WATCHED_COLUMNS = 8  # In which a repeated header is looked for.


class NumberedRows(NamedTuple):
    """Some rows, and the line on which each begins."""

    table: pa.Table
    lines: NDArray[np.int64]


class CsvPart(Part):
    """A delimited text file."""

    def __init__(self, file: File, wanted: Sequence[str], options: ReadOptions) -> None:
        self._file, self.name = file, file.name
        self._encoding = encoding_of(file, options.encoding)
        lines = _first_lines(file, self._encoding)
        self._delimiter, rows, header = _layout(file.name, lines, wanted)
        self._header = Header([row.cells for row in rows], header)
        top = rows[self._header.start].line
        self._newline = lines[top][len(lines[top].rstrip("\r\n")) :] or "\n"
        self._head_lines = rows[self._header.end].line if self._header.end < len(rows) else len(lines)
        super().__init__(file.name, self._header.headings, [pa.string()] * len(self._header.headings))
        self._stray_quotes = StrayQuotes(self._delimiter, self._newline, len(self.schema))
        self._stray_quotes.observe("".join(lines).encode())
        for row in rows[self._header.start : self._header.end]:
            self._check_quotes(row, row.line + 1)
        self.other_names = {self.schema.names[column]: names for column, names in self._header.other_names.items()}
        titles = self._header.count_titles(lambda row: self._line(rows[row].line + 1))
        self._passed_above = Counter({TITLE: titles, BLANK: self._header.start - titles})
        # A .tsv file has tabs by its name, and a .csv file made from it should not inherit them.
        is_tsv = (file.suffix, self._delimiter) == (".tsv", "\t")
        delimiter = "," if is_tsv or self._delimiter == _NO_DELIMITER else self._delimiter
        decimal = _likely_decimal_mark([row.cells for row in rows[self._header.end :]], self._delimiter)
        self.dialect = Dialect(delimiter, decimal, "\r\n" if self._newline == "\r\n" else "\n", self._encoding)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        rows, passed = 0, self._passed_above.copy()
        for piece in self._pieces():
            table = self._items(piece, passed).table
            rows += len(table)
            yield table
        self.rows, self.passed_over = rows, passed

    def where(self, row: int) -> str:
        remaining = row
        for piece in self._pieces():
            lines = self._items(piece, Counter()).lines
            if remaining < len(lines):
                return self._line(lines[remaining])
            remaining -= len(lines)
        return super().where(row)

    def _line(self, number: int) -> str:
        return f"{self.name}, line {number}"

    def _items(self, piece: NumberedRows, passed: Counter[str]) -> NumberedRows:
        """The rows without blank ones and repeated headers, which are counted in `passed`."""
        table, lines = piece
        # In a file of one column, a blank line is null and `""` is an empty text.
        dropped = blank_rows(table) if table.num_columns > 1 else floats_of(table.column(0).is_null()) > 0
        passed[BLANK] += int(dropped.sum())
        for row in _rows_with_two_of(table, self._header.spellings):
            (cells,) = string_rows(table.slice(row, 1))
            if self._header.is_repeated_by(cells, self._line(lines[row])):
                dropped[row] = True
                passed[REPEATED] += 1
        return NumberedRows(table.filter(mask_of(~dropped)), lines[~dropped]) if dropped.any() else piece

    def _pieces(self) -> Iterator[NumberedRows]:
        """Every row under the header. Arrow parses as much of each block as it safely can, and Python the rest."""
        line, rest = self._head_lines + 1, b""
        for block in chain(_after_lines(utf8_blocks(self._file, self._encoding), self._head_lines), [b""]):
            text = rest + block
            if rest and len(text) > MAX_ROW_BYTES and not well_quoted_length(text[:MAX_ROW_BYTES], self._delimiter):
                raise row_too_long(self._line(line))
            self._stray_quotes.observe(text)
            end = well_quoted_length(text, self._delimiter)
            if end and (table := self._parsed_by_arrow(text[:end])) is not None:
                starts = line + self._line_offsets(table, text[:end], line)
                yield NumberedRows(table, starts[:-1])
                line, text = int(starts[-1]), text[end:]
            lines = _lines(text)
            piece, used = self._parsed_by_python(lines, line, is_last=not block)
            if len(piece.table):
                yield piece
            line, rest = line + used, "".join(lines[used:]).encode()

    def _parsed_by_arrow(self, text: bytes) -> pa.Table | None:
        """One row for each record, blank ones too. None if some have more or fewer cells than the header."""
        nulls = {
            "null_values": _BLANK_LINES,
            "strings_can_be_null": len(self.schema) == 1,
            "quoted_strings_can_be_null": False,
        }
        try:
            return csv.read_csv(
                pa.BufferReader(
                    codecs.BOM_UTF8 + text if text.startswith(codecs.BOM_UTF8) else text
                ),  # Arrow drops one.
                csv.ReadOptions(column_names=self.schema.names, use_threads=False, block_size=len(text) + 4),
                csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True, ignore_empty_lines=False),
                csv.ConvertOptions(column_types=self.schema, check_utf8=False, **nulls),
            )
        except pa.ArrowInvalid:
            return None

    def _line_offsets(self, table: pa.Table, text: bytes, line: int) -> NDArray[np.int64]:
        """How many lines come before each row, and after the last. Cells of several lines are checked on the way."""
        if b'"' not in text:
            return np.arange(len(table) + 1)
        lengths, suspect = np.ones(len(table), np.int64), np.zeros(len(table), np.bool_)
        for cells in map(strings_of, table.columns):
            rows = _rows_of_line_ends(cells)
            if len(rows):
                breaks = np.bincount(rows, minlength=len(table))
                lengths += breaks
                broken = cells.filter(mask_of(breaks > 0))
                suspect[breaks > 0] |= floats_of(self._stray_quotes.may_join_rows(broken)) > 0
        offsets = np.append(0, np.cumsum(lengths))
        for offset, row in zip(offsets[:-1][suspect], string_rows(table.filter(mask_of(suspect))), strict=True):
            self._check_quotes(TextRow(offset, row), line + offset)
        return offsets

    def _parsed_by_python(self, lines: list[str], line: int, is_last: bool) -> tuple[NumberedRows, int]:
        """The rows, and how many lines they take. A row whose quote the next block may close is left for then."""
        rows, starts, used = [], [], len(lines)
        for row in split_rows(lines, self._delimiter):
            if row.may_close and not is_last:
                used = row.line
                break
            self._check_quotes(row, line + row.line)
            rows.append(self._full_width(row.cells, line + row.line))
            starts.append(line + row.line)
        columns = [text_array(cells).cast(pa.string()) for cells in zip(*rows, strict=True)]
        table = pa.Table.from_arrays(columns or [pa.nulls(0, pa.string())] * len(self.schema), schema=self.schema)
        return NumberedRows(table, np.array(starts, np.int64)), used

    def _full_width(self, cells: list[str], line: int) -> Sequence[str | None]:
        """Spreadsheets leave out empty cells at the end of a row, or add some."""
        width = len(self.schema)
        if len(cells) == width:
            return cells
        if "".join(cells[width:]).strip():
            self._header.is_repeated_by(cells, self._line(line))  # Another table's header has its own message.
            raise InputError(
                f"{self._line(line)}: the row has {len(cells)} cells, but the header has {width}. "
                f"Put quotes around any cell that contains {self._delimiter!r}."
            )
        if not "".join(cells).strip("\0\x1a \t"):
            return [None] * width
        return cells[:width] + [""] * (width - len(cells))

    def _check_quotes(self, row: TextRow, line: int) -> None:
        if row.unclosed:
            raise _unclosed(self._line(line), row)
        if self._stray_quotes.join_rows(row.cells):
            last = line + sum(cell.count(self._newline) for cell in row.cells)
            raise InputError(
                f"{self._line(line)}: a quote opens a cell that runs to line {last}, over lines that look like rows. "
                "Remove the stray quote. If those lines really are one cell, save the table as XLSX or Parquet."
            )


def csv_grid(file: File, options: ReadOptions) -> list[list[str]]:
    """Every row of a small file, from its first line on."""
    encoding = encoding_of(file, options.encoding)
    delimiter, _, _ = _layout(file.name, _first_lines(file, encoding), ())
    rows = list(split_rows(_lines(b"".join(utf8_blocks(file, encoding))), delimiter))
    if unclosed := next((row for row in rows if row.unclosed), None):
        raise _unclosed(f"{file.name}, line {unclosed.line + 1}", unclosed)
    return [row.cells for row in rows]


def _unclosed(place: str, row: TextRow) -> InputError:
    cell = next(cell for cell in reversed(row.cells) if cell.startswith('"'))
    return InputError(
        f"{place}: a cell opens with a quote that is never closed: {cell[:80]!r}. Close or remove it. "
        'Inside quotes, write a quote as "".'
    )


def _first_lines(file: File, encoding: str) -> list[str]:
    lines = list(islice(chain.from_iterable(map(_lines, utf8_blocks(file, encoding, _HEAD_BYTES))), 2 * HEADER_LINES))
    if lines and re.match("(?:.\0){2}|(?:\0[^\0]){2}", lines[0]):
        raise InputError(f'{file.name} is not plain text. If it is UTF-16 with no mark, give `encoding="utf-16-le"`.')
    return lines


def _layout(name: str, lines: list[str], wanted: Sequence[str]) -> tuple[str, list[TextRow], int]:
    """The delimiter that gives the best header, the first rows as it splits them, and which is the header."""
    readings = []
    for delimiter in [mark for mark in _DELIMITERS if any(mark in line for line in lines)] or [","]:
        rows = list(split_rows(lines, delimiter))
        if found := header_row([row.cells for row in rows], wanted):
            score, header = found
            readings.append(((score, len(rows[header].cells)), delimiter, rows, header))
    if not readings:
        raise InputError(f"{name} is empty. A table needs at least a row of column names.")
    _, delimiter, rows, header = max(readings, key=lambda reading: reading[0])
    return delimiter if len(rows[header].cells) > 1 else _NO_DELIMITER, rows, header


def _likely_decimal_mark(rows: list[list[str]], delimiter: str) -> str:
    """The mark for numbers that Sortal adds: that of the first rows' fractions, or else a comma beside semicolons."""
    fractions = (re.fullmatch(r"[-R$ ]*(?:\d+|[\d.]+(?=,))([.,])(?:\d\d?|\d{4,})", c) for row in rows for c in row)
    marks = {fraction[1] for fraction in fractions if fraction}
    return "," if delimiter in ";\t|" and ("," in marks or (delimiter == ";" and not marks)) else "."


def _lines(text: bytes) -> list[str]:
    return list(io.StringIO(text.decode(), newline=""))


def _after_lines(blocks: Iterator[bytes], count: int) -> Iterator[bytes]:
    for block in blocks:
        if count:
            *skipped, block = re.split(rb"\r\n|\r|\n|(?<=[^\r\n])\Z", block, maxsplit=count)
            count -= len(skipped)
        if block:
            yield block


def _rows_of_line_ends(cells: pa.Array) -> NDArray[np.intp]:
    """The row of each line end inside a column's cells. A carriage return and its line feed count once."""
    bounds, data = bytes_of(cells)
    places = np.flatnonzero(data <= ord("\r"))
    rows = np.searchsorted(bounds, places, side="right") - 1
    is_feed, is_return = data[places] == ord("\n"), data[places] == ord("\r")
    is_return[:-1] &= ~(is_feed[1:] & (np.diff(places) == 1) & (np.diff(rows) == 0))
    return np.compress(is_feed | is_return, rows)


def _rows_with_two_of(table: pa.Table, texts: set[str]) -> NDArray[np.intp]:
    """The rows that have two or more of some texts among their first cells."""
    wanted = text_array(texts)
    longest = max(map(len, map(str.encode, texts)))
    columns = table.columns[:_WATCHED_COLUMNS]
    counts = np.zeros(len(table), np.int8)
    for column in columns if len(columns) > 1 else ():
        if column is columns[-1] and not counts.any():
            break
        is_short = floats_of(pc.binary_length(column)) <= longest  # Long cells are slow to look up.
        found = pc.is_in(column.filter(mask_of(is_short)), wanted.cast(column.type))
        counts[is_short] += floats_of(found) > 0
    return np.flatnonzero(counts > 1)
