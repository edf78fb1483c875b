"""A result as a new table of a database. It is written in one transaction, so it appears whole or not at all."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from sortal.errors import InputError, without_passwords
from sortal.tables.cells import decoded, is_text, strings_of
from sortal.tables.databases.connection import Connection, connected, quoted
from sortal.tables.source import Source
from sortal.tables.writer import Writer


@dataclass(frozen=True, repr=False)
class Into:
    """A table of a database, as an `output`. One that exists is refused, unless `replace` is true."""

    url: str
    table: str
    replace: bool = False

    def __repr__(self) -> str:
        return f"the table {self.table!r} of {without_passwords(self.url)}"


@contextmanager
def open_database_table(into: Into, like: Source | None) -> Iterator[Writer]:
    """A writer whose rows are committed if the block succeeds. A table that may not be replaced is refused on entry."""
    if not into.table.strip() or "\0" in into.table:
        raise InputError(f"{into.table!r} cannot name a table. Give a name such as coded.")
    with connected(into.url, writable=True) as connection:
        table, exists = connection.locate(into.table)
        if exists and not into.replace:
            raise InputError(f"There is already {into}. Choose another name, or give `replace=True`.")
        writer = _DatabaseWriter(connection, table, exists, like)
        yield writer
        writer.finish()
        connection.commit()


class _DatabaseWriter(Writer):
    def __init__(
        self, connection: Connection, table: tuple[str | None, str], exists: bool, like: Source | None
    ) -> None:
        super().__init__(io.BytesIO(), like)
        self._connection, self._table, self._exists = connection, table, exists

    def _start(self, schema: pa.Schema) -> None:
        if self._exists:
            self._connection.execute(f"DROP TABLE {quoted(*self._table)}")
        self._names = schema.names
        self._connection.write(self._table, self._rows([pa.nulls(0, kind) for kind in schema.types]), create=True)

    def _add(self, columns: list[pa.Array]) -> None:
        self._connection.write(self._table, self._rows(columns), create=False)

    def _rows(self, columns: list[pa.Array]) -> pa.Table:
        """Categories are written as their values, and a column with no type as text."""
        plain = [strings_of(c) if pa.types.is_null(c.type) or is_text(c.type) else c for c in map(decoded, columns)]
        return pa.Table.from_arrays(plain, self._names)
