"""What the reader of every format provides, and the limits that they share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.cells import string_rows
from sortal.tables.names import distinct

BATCH_ROWS = 65_536
MAX_COLUMNS = 16_384
MAX_ROW_BYTES = 16 << 20
# Why a line is no row, as the log words it.
TITLE, BLANK, REPEATED = "above the header", "blank", "repeating the header"


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot always say for itself."""

    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Dialect:
    """How a delimited file is written."""

    delimiter: str = ","
    decimal: str = "."
    newline: str = "\n"
    encoding: str = "utf-8"


class Part(ABC):
    """One file or frame. `headings` maps each column's distinct name to the heading that the user gave it."""

    dialect: Dialect | None = None
    is_sheet = knows_rows = False

    def __init__(self, name: str, headings: Sequence[str], types: Sequence[pa.DataType]) -> None:
        if len(headings) > MAX_COLUMNS:
            raise InputError(
                f"{name} has {len(headings):,} columns, and the limit is {MAX_COLUMNS:,}. Remove those not needed."
            )
        self.name = name
        self.headings = dict(zip(distinct(headings), headings, strict=True))
        self.schema = pa.schema(zip(self.headings, types, strict=True))
        self.other_names: dict[str, tuple[str, ...]] = {}  # What else a column under two rows of headings is called.
        self.stored_values: dict[str, dict[str, Any]] = {}  # In a sheet's mixed columns, the value behind each text.
        self.passed_over: Counter[str] = Counter()  # Lines that are no rows, by reason. Known once all have been read.

    @abstractmethod
    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        """The rows in pieces of bounded size, with at least these columns."""

    @cached_property
    def rows(self) -> int:
        """The number of rows."""
        return sum(table.num_rows for table in self.tables(self.schema.names[:1]))

    def where(self, row: int) -> str:
        """A row's place, as its owner would look for it."""
        return f"{self.name}, row {row + 1}"

    def grid(self) -> list[list[str]]:
        """The headings and every row, as strings."""
        rows = [row for table in self.tables(self.schema.names) for row in string_rows(table)]
        return [list(self.headings.values()), *rows]


class MemoryPart(Part):
    """A table that is already in memory."""

    knows_rows = True

    def __init__(self, name: str, table: pa.Table) -> None:
        super().__init__(name, table.column_names, table.schema.types)
        self.table = table.rename_columns(self.schema.names)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        yield self.table


def row_too_long(place: str) -> InputError:
    """The error for a row past the limit."""
    return InputError(
        f"{place}: the row is longer than the limit of {MAX_ROW_BYTES >> 20} MB. "
        "Check that the file is a table and that every quote in it is closed."
    )
