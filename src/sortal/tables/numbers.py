"""A column of amounts, prices or quantities as floats."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.tables.cells import decoded, floats_of, mask_of, strings_of
from sortal.tables.decimals import Floats, Readings, decimal_marks, readings_of
from sortal.tables.part import Part
from sortal.tables.source import Source
from sortal.tables.totals import is_total

_NOT_A_NUMBER = "is not a number. Correct it or leave the cell empty"
_TWO_MARKS = "has another decimal mark than other rows. Use one mark throughout"
_AMBIGUOUS = "may have a decimal mark or a thousands mark. Write it with two or four decimals, or with no mark"
_log = logging.getLogger("sortal")


def numbers_of(source: Source, column: str) -> Floats:
    """A column as floats, with NaN where it is empty. Each file is read with its own types and decimal mark."""
    return np.concatenate([np.zeros(0), *number_batches(source, column)])


def number_batches(source: Source, column: str) -> Iterator[Floats]:
    """The same floats in pieces, which need not be as long as those of `source.batches`."""
    for part, own in source.own_names(column):
        if own is None:
            _log.warning(f"{part.name} has no column {column!r}, so its {part.rows:,} rows have no value there.")
            yield np.full(part.rows, np.nan)
        else:
            yield from _FileColumn(part, own).numbers()


class _FileColumn:
    """Reads one file's column, and remembers its decimal mark from one piece to the next."""

    def __init__(self, part: Part, column: str) -> None:
        self._part, self._column = part, column
        self._mark: str | None = None
        self._rows_read = 0

    def numbers(self) -> Iterator[Floats]:
        for cells in self._pieces():
            kind = cells.type
            is_typed = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
            values = floats_of(cells) if is_typed else self._parsed(strings_of(cells))
            self._refuse(cells, np.isinf(values), _NOT_A_NUMBER)
            self._rows_read += len(cells)
            yield values

    def _pieces(self) -> Iterator[Any]:
        return (decoded(table.column(self._column)) for table in self._part.tables([self._column]))

    def _readings(self, cells: Any) -> Readings:
        return readings_of(cells, self._part.stored_values.get(self._column))

    def _parsed(self, cells: pa.Array) -> Floats:
        readings = self._readings(cells)
        words = readings.not_numbers
        if words.any():  # A footer's `Total:` may stand in any column.
            words[words] = [not is_total(cell) for cell in cells.filter(mask_of(words)).to_pylist()]
            self._refuse(cells, words, _NOT_A_NUMBER)
        self._mark = self._mark or readings.commonest_mark
        ambiguous = np.abs(readings.point - readings.comma) > 0
        if not self._mark and ambiguous.any():
            later = (self._readings(piece).commonest_mark for piece in self._pieces())
            self._mark = next(filter(None, later), None) or decimal_marks(self._part).get(self._column)
            if not self._mark:
                self._refuse(cells, ambiguous, _AMBIGUOUS)
        self._refuse(cells, readings.only_point if self._mark == "," else readings.only_comma, _TWO_MARKS)
        return readings.comma if self._mark == "," else readings.point

    def _refuse(self, cells: Any, faulty: NDArray[np.bool_], problem: str) -> None:
        """Stop at the first faulty cell, if there is one."""
        if faulty.any():
            row = int(faulty.argmax())
            place = self._part.where(self._rows_read + row)
            raise InputError(f"{place}: {str(cells[row])[:60]!r} in the column {self._column!r} {problem}.")
