"""CSV and TSV, written by Arrow kernels a column at a time."""

import codecs
from dataclasses import replace
from functools import cache, partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables.cells import TEXT, bytes_of, filled, floats_of, literal, mask_of, strings_of
from sortal.tables.part import Dialect
from sortal.tables.source import Source
from sortal.tables.writer import Writer, compacted, is_probability

_FORMULA = r"^(?:[\t\r]|\s*[-=+@])"
_HARMLESS = r"^\s*(?:-+|[-+] ?(?:R?\$ ?)?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?)\s*$"
_MAY_START_FORMULA = np.isin(np.arange(256), list(b"=+-@\t\r\n "))


class CsvWriter(Writer):
    """Delimited text in a dialect. Unless `exact`, an apostrophe goes before a cell that would run as a formula."""

    def __init__(self, stream: BinaryIO, like: Source | None, dialect: Dialect, exact: bool) -> None:
        super().__init__(stream, like)
        self._dialect = replace(dialect, decimal=".") if dialect.delimiter == "," else dialect
        self._exact = exact
        self._encoder = codecs.getincrementalencoder(dialect.encoding)()

    def _start(self, schema: pa.Schema) -> None:
        self._rounded = [is_probability(field) for field in schema]
        self._stream.write(self._encoder.encode(""))  # The byte-order mark.
        if len(schema):
            self._write_lines([self._cells(pa.repeat(literal(name), 1)) for name in self._headings(schema)])

    def _add(self, columns: list[pa.Array]) -> None:
        pairs = zip(columns, self._rounded, strict=True)
        self._write_lines([self._probabilities(array) if ours else self._cells(array) for array, ours in pairs])

    def _write_lines(self, columns: list[pa.Array]) -> None:
        *others, last = columns
        if not others:  # A blank line would not count as a row.
            last = pc.if_else(pc.equal(filled(last), literal("")), literal('""'), last)
        join = partial(pc.binary_join_element_wise, null_handling="replace")
        last = join(last, literal(self._dialect.newline), literal(""))
        _, text = bytes_of(join(*others, last, literal(self._dialect.delimiter)))
        if self._dialect.encoding.startswith("utf-8"):
            self._stream.write(text.data)
        else:
            self._stream.write(self._encoder.encode(text.tobytes().decode(errors="replace")))

    def _cells(self, array: pa.Array) -> pa.Array:
        rows = None
        if pa.types.is_dictionary(array.type):
            array = compacted(array)
            array, rows = array.dictionary, array.indices
        cells = strings_of(array)
        if pa.types.is_floating(array.type) or pa.types.is_decimal(array.type):
            cells = pc.replace_substring(cells, ".", self._dialect.decimal)
        elif not pa.types.is_integer(array.type):
            cells = self._quoted(cells if self._exact else self._escaped(cells, rows))
        return cells if rows is None else cells.take(rows)

    def _escaped(self, cells: pa.Array, rows: pa.Array | None) -> pa.Array:
        offsets, text = bytes_of(cells)
        if not _MAY_START_FORMULA[text[offsets[offsets < len(text)]]].any():
            return cells
        formulas = pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _HARMLESS))
        self.escaped += (formulas if rows is None else formulas.take(rows)).true_count
        return _wrapped(cells, formulas, "'", "")

    def _quoted(self, cells: pa.Array) -> pa.Array:
        offsets, text = bytes_of(cells)
        data = text.tobytes()
        present = [mark for mark in b'"\r\n' + self._dialect.delimiter.encode() if mark in data]
        if not present:
            return cells
        needs_quotes = np.zeros(len(cells), np.bool_)
        for mark in present:
            needs_quotes[np.searchsorted(offsets, np.flatnonzero(text == mark), side="right") - 1] = True
        return _wrapped(cells, mask_of(needs_quotes), '"', '"')

    def _probabilities(self, array: pa.Array) -> pa.Array:
        """Six decimals, looked up in two halves: several times faster than formatting each float."""
        values = floats_of(array).copy()
        known = ~np.isnan(values)
        values[~known] = 0
        if values.min() < 0 or values.max() > 1:
            return self._cells(array)
        starts, ends = _digits(self._dialect.decimal)
        high, low = np.divmod(np.rint(values * 1e6).astype(np.int32), 10_000)
        text = np.stack([starts[high], ends[low]], axis=1).view(np.uint8)
        buffers = [np.packbits(known, bitorder="little"), np.arange(len(values) + 1, dtype=np.int64) * 8, text]
        return pa.Array.from_buffers(TEXT, len(values), [pa.py_buffer(buffer) for buffer in buffers])


@cache
def _digits(decimal: str) -> tuple[Any, Any]:
    """`0.00` to `1.00`, and `0000` to `9999`, each as four bytes."""
    starts = "".join(f"{n // 100}{decimal}{n % 100:02}" for n in range(101))
    ends = "".join(f"{n:04}" for n in range(10_000))
    return np.frombuffer(starts.encode(), np.uint32), np.frombuffer(ends.encode(), np.uint32)


def _wrapped(cells: pa.Array, chosen: pa.Array, before: str, after: str) -> pa.Array:
    """Put the chosen cells between two marks. A closing mark inside a cell is doubled."""
    inner = cells.filter(chosen)
    if after:
        inner = pc.replace_substring(inner, after, 2 * after)
    changed = pc.binary_join_element_wise(literal(before), inner, literal(after), literal(""))
    return pc.replace_with_mask(cells, chosen, changed)
