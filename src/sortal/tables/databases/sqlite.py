"""SQLite, through Python's own driver. A column may hold values of several types, so each piece is typed by itself."""

import sqlite3
from typing import Any

import pyarrow as pa

from sortal.tables.cells import array_of, strings_of
from sortal.tables.databases.connection import file_of, quoted
from sortal.tables.frames import spooled

_PIECE_ROWS = 1 << 18


def errors() -> tuple[type[Exception], ...]:
    return sqlite3.Error, OverflowError


def connect(location: str, writable: bool) -> "SqliteConnection":
    uri = file_of(location, not writable).resolve().as_uri() + ("" if writable else "?mode=ro")
    return SqliteConnection(sqlite3.connect(uri, uri=True, isolation_level=None))


class SqliteConnection:
    """See `Connection`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self.commit, self.close = connection, connection.commit, connection.close
        connection.execute("BEGIN")

    def execute(self, sql: str, parameters: tuple[str, ...] = ()) -> list[tuple[object, ...]]:
        return self._connection.execute(sql, parameters).fetchall()

    def read(self, sql: str) -> list[pa.Table]:
        cursor, pieces = self._connection.execute(sql), list[pa.Table]()
        names = [column[0] for column in cursor.description or ()]
        while rows := cursor.fetchmany(_PIECE_ROWS):
            columns = [array_of([row[place] for row in rows], name) for place, name in enumerate(names)]
            pieces.append(spooled(pa.Table.from_arrays(columns, names).to_reader()))
        return pieces or [pa.Table.from_arrays([pa.nulls(0)] * len(names), names)]

    def locate(self, name: str) -> tuple[tuple[str | None, str], bool]:
        return (None, name), bool(self.execute("SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE", (name,)))

    def write(self, table: tuple[str | None, str], rows: pa.Table, create: bool) -> None:
        if create:
            columns = ", ".join(f"{quoted(field.name)} {_declared_type(field.type)}" for field in rows.schema)
            self.execute(f"CREATE TABLE {quoted(*table)} ({columns})")
        insert = f"INSERT INTO {quoted(*table)} VALUES ({', '.join('?' * rows.num_columns)})"
        self._connection.executemany(insert, zip(*map(_values, rows.columns), strict=True))


def _declared_type(kind: pa.DataType) -> str:
    """Dates, times and exact decimals are text, since SQLite has no such types."""
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return "INTEGER"
    if pa.types.is_floating(kind):
        return "REAL"
    return "BLOB" if kind in (pa.binary(), pa.large_binary()) else "TEXT"


def _values(column: pa.ChunkedArray) -> Any:
    if _declared_type(column.type) == "TEXT":
        return strings_of(column).to_numpy(zero_copy_only=False)
    return column.to_pylist()
