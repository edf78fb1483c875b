"""XLSX, written a row at a time. Text is stored as text, so no cell can become a formula."""

import math
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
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
        self._held = ExitStack()
        folder = self._held.enter_context(tempfile.TemporaryDirectory(prefix="sortal-", ignore_cleanup_errors=True))
        options = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True, "use_zip64": True}
        self._book = xlsxwriter.Workbook(stream, options)
        self._sheet = self._book.add_worksheet()
        self._held.callback(self._sheet.row_data_fh.close)
        self._date = self._book.add_format({"num_format": "yyyy-mm-dd"})
        self._time = self._book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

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
        puts, values = zip(*map(self._prepared, self._schema, columns), strict=True)
        for row, cells in enumerate(zip(*values, strict=True), self.rows + 1):
            for column, value in enumerate(cells):
                if value is not None:
                    puts[column](row, column, value)

    def finish(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        super().finish()
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError that it wraps.

    def close(self) -> None:
        self._held.close()

    def _prepared(self, field: pa.Field, array: pa.Array) -> tuple[Put, list[Any]]:
        """How to write a column's cells, and their values."""
        array = decoded(array)
        kind = array.type
        if pa.types.is_floating(kind):
            values = strings_of(array).cast(pa.float64()).to_pylist()  # By way of text, 0.1 in 32 bits stays 0.1.
            if is_probability(field):
                values = [value and round(value, PROBABILITY_DECIMALS) for value in values]
            return self._put_float, values
        if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
            return self._put_exact, array.to_pylist()
        if pa.types.is_boolean(kind):
            return self._sheet.write_boolean, array.to_pylist()
        if pa.types.is_timestamp(kind):
            return self._put_date, array.cast(pa.timestamp("us", kind.tz), safe=False).to_pylist()
        if pa.types.is_date(kind):
            return self._put_date, array.to_pylist()
        return self._put_text, strings_of(array).to_pylist()

    def _put_float(self, row: int, column: int, value: float) -> None:
        if math.isfinite(value):
            self._sheet.write_number(row, column, value)
        else:
            self._put_text(row, column, str(value))

    def _put_exact(self, row: int, column: int, value: Any) -> None:
        """A sheet keeps 15 digits of a number, so a longer one, such as an invoice key, is written as text."""
        if abs(value) < _EXACT_INTEGERS:
            self._sheet.write_number(row, column, value)
        else:
            self._put_text(row, column, str(value))

    def _put_date(self, row: int, column: int, value: Any) -> None:
        if value.year >= _FIRST_YEAR:
            self._sheet.write_datetime(row, column, value, self._time if hasattr(value, "hour") else self._date)
        else:
            self._put_text(row, column, str(value))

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
