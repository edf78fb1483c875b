"""XLSX, written a row at a time. Text is stored as text, so no cell can become a formula."""

import io
import math
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.cells import decoded, strings_of
from sortal.tables.part import MAX_COLUMNS
from sortal.tables.source import Source
from sortal.tables.writer import PROBABILITY_DECIMALS, Writer, is_probability

MAX_SHEET_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15
_FIRST_YEAR = 1900
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}

Put = Callable[[int, int, Any], Any]


def check_sheet_size(rows: int, columns: int = 0) -> None:
    """Refuse a table that a sheet cannot hold."""
    for count, limit, what in ((rows, MAX_SHEET_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"A sheet holds {limit:,} {what}, and this has {count:,}. Write .csv or .parquet instead.")


class XlsxWriter(Writer):
    """One sheet, with a bold header that stays in view."""

    def __init__(self, stream: BinaryIO, like: Source | None) -> None:
        import xlsxwriter

        super().__init__(stream, like)
        self._folder = tempfile.TemporaryDirectory(prefix="sortal-", ignore_cleanup_errors=True)
        options = {"constant_memory": True, "tmpdir": self._folder.name, "remove_timezone": True, "use_zip64": True}
        self._archive = io.BytesIO()  # Compressed, so a small part of the sheet's size.
        self._book = xlsxwriter.Workbook(self._archive, options)
        self._sheet = self._book.add_worksheet()
        self._formats = {kind: self._book.add_format({"num_format": shown}) for kind, shown in _FORMATS.items()}
        self._puts: dict[type, Put] = {
            str: self._put_text,
            bool: self._sheet.write_boolean,
            float: self._put_float,
            **dict.fromkeys((int, Decimal), self._put_exact),
            **dict.fromkeys(_FORMATS, self._put_time),
        }

    def _start(self, schema: pa.Schema) -> None:
        check_sheet_size(0, len(schema))
        self._schema = schema
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_row(0, None, self._book.add_format({"bold": True}))
        for column, heading in enumerate(self._headings(schema)):
            self._sheet.set_column(column, column, 20)
            self._put_text(0, column, heading)

    def _add(self, columns: list[pa.Array]) -> None:
        check_sheet_size(self.rows + len(columns[0]))
        for row, cells in enumerate(zip(*map(self._values, self._schema, columns), strict=True), self.rows + 1):
            for column, value in enumerate(cells):
                if value is not None:
                    self._puts[type(value)](row, column, value)

    def finish(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        super().finish()
        try:
            self._book.close()
        except BaseException as error:
            cause = error.args[0] if isinstance(error, FileCreateError) else error  # The OSError that it wraps.
            # XlsxWriter's ZipFile is still open. Release it now: closed at exit, it would print a traceback.
            traceback.clear_frames(cause.__traceback__)
            raise cause from None
        self._stream.write(self._archive.getvalue())

    def close(self) -> None:
        with self._folder, suppress(OSError):  # On a full disk, closing a file fails as the write did.
            self._sheet.row_data_fh.close()

    def _values(self, field: pa.Field, array: pa.Array) -> list[Any]:
        """A column's cells as Python values of the types in `_puts`."""
        array = decoded(array)
        kind = array.type
        if pa.types.is_floating(kind):
            values = strings_of(array).cast(pa.float64()).to_pylist()  # By way of text, 0.1 in 32 bits stays 0.1.
            return (
                [value and round(value, PROBABILITY_DECIMALS) for value in values] if is_probability(field) else values
            )
        if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            return list(array.cast(_in_microseconds(kind), safe=False).to_pylist())
        if pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_boolean(kind):
            return list(array.to_pylist())
        # A sheet's column of mixed types was read as text. Its numbers, dates and booleans are put back.
        stored = self._like.stored_values.get(field.name, {}) if self._like else {}
        return [stored.get(text, text) for text in strings_of(array).to_pylist()]

    def _put_float(self, row: int, column: int, value: float) -> None:
        if math.isfinite(value):
            self._sheet.write_number(row, column, _AllDigits(value))
        else:
            self._put_text(row, column, str(value))

    def _put_exact(self, row: int, column: int, value: int | Decimal) -> None:
        """A sheet keeps 15 digits of a number, so a longer one, such as an invoice key, is written as text."""
        if -_EXACT_INTEGERS < value < _EXACT_INTEGERS and (isinstance(value, int) or Decimal(f"{value:.15g}") == value):
            self._sheet.write_number(row, column, value)
        else:
            self._put_text(row, column, str(value))

    def _put_time(self, row: int, column: int, value: date | time | timedelta) -> None:
        """A sheet has no date before 1900, so an earlier one is written as text."""
        if isinstance(value, date) and value.year < _FIRST_YEAR:
            self._put_text(row, column, str(value))
        elif isinstance(value, timedelta):
            self._sheet.write_number(row, column, value / timedelta(days=1), self._formats[timedelta])
        else:
            self._sheet.write_datetime(row, column, value, self._formats[type(value)])

    def _put_text(self, row: int, column: int, text: str) -> None:
        if len(text) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"Row {row:,} has {len(text):,} characters in the column {self._schema.names[column]!r}, and a "
                f"sheet's cell holds {MAX_CELL_CHARACTERS:,}. Write .csv or .parquet instead."
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and copy it into the file unescaped.
            self._sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        elif text:
            self._sheet.write_string(row, column, text)


class _AllDigits(float):
    """XlsxWriter formats a number with 16 digits, and some floats need 17 to be read back the same."""

    def __format__(self, _spec: str) -> str:
        return repr(self).removesuffix(".0")


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    """The type whose values Python's datetime module can hold."""
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_duration(kind):
        return pa.duration("us")
    return pa.time64("us") if pa.types.is_time(kind) else kind
