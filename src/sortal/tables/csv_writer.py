"""CSV and TSV, written by Arrow's string functions a column at a time. Arrow's own writer quotes every text."""

import codecs
import re
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables.cells import TEXT, decoded, filled, literal, number_strings, strings_of
from sortal.tables.part import Dialect
from sortal.tables.source import Source
from sortal.tables.writer import PROBABILITY_DECIMALS, Writer, is_probability, joined_bytes

_FORMULA = r"^(?:[\t\r]|\s*[-=+@])"
# Signed numbers and durations, and a dash for "none", start like formulas but run nothing.
_HARMLESS = r"^\s*(?:-+|[-+] ?(?:R?\$ ?)?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?|-\d+:\d\d:[\d.]+)\s*$"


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
        self._write_lines([self._probabilities(array) if rounded else self._cells(array) for array, rounded in pairs])

    def _write_lines(self, columns: list[pa.Array]) -> None:
        *others, last = columns
        if not others:  # A blank line would not count as a row.
            last = pc.if_else(pc.equal(filled(last), literal("")), literal('""'), last)
        join = partial(pc.binary_join_element_wise, null_handling="replace")
        last = join(last, literal(self._dialect.newline), literal(""))
        text = joined_bytes(join(*others, last, literal(self._dialect.delimiter)))
        if self._dialect.encoding.startswith("utf-8"):
            self._stream.write(text)
        else:
            self._stream.write(self._encoder.encode(text.decode(errors="replace")))

    def _cells(self, array: pa.Array) -> pa.Array:
        array = decoded(array)
        if pa.types.is_floating(array.type) or pa.types.is_decimal(array.type):
            return number_strings(array, self._dialect.decimal)
        cells = strings_of(array)
        return (
            cells if pa.types.is_integer(array.type) else self._quoted(cells if self._exact else self._escaped(cells))
        )

    def _escaped(self, cells: pa.Array) -> pa.Array:
        formulas = pc.match_substring_regex(cells, _FORMULA)
        if not formulas.true_count:
            return cells
        formulas = pc.and_not(formulas, pc.match_substring_regex(cells, _HARMLESS))
        self.escaped += formulas.true_count
        return _wrapped(cells, formulas, "'", "")

    def _quoted(self, cells: pa.Array) -> pa.Array:
        needs_quotes = pc.match_substring_regex(cells, f'["\r\n{re.escape(self._dialect.delimiter)}]')
        return _wrapped(cells, needs_quotes, '"', '"') if needs_quotes.true_count else cells

    def _probabilities(self, array: pa.Array) -> pa.Array:
        rounded = array.cast(pa.decimal128(18, PROBABILITY_DECIMALS), safe=False).cast(TEXT)
        return pc.if_else(pc.is_finite(array), pc.replace_substring(rounded, ".", self._dialect.decimal), literal(None))


def _wrapped(cells: pa.Array, chosen: pa.Array, before: str, after: str) -> pa.Array:
    """Put the chosen cells between two marks. A closing mark inside a cell is doubled."""
    inner = cells.filter(chosen)
    if after:
        inner = pc.replace_substring(inner, after, 2 * after)
    changed = pc.binary_join_element_wise(literal(before), inner, literal(after), literal(""))
    return pc.replace_with_mask(cells, chosen, changed)
