"""DuckDB, which reads and writes Arrow itself."""

from typing import Any

import pyarrow as pa

from sortal.errors import need
from sortal.tables.databases.connection import file_of, in_schema, quoted
from sortal.tables.frames import spooled


def errors() -> tuple[type[Exception], ...]:
    return need("duckdb", "duckdb").Error, pa.ArrowException, OSError


def connect(location: str, writable: bool) -> "DuckdbConnection":
    path = str(file_of(location, not writable))
    settings = {"autoinstall_known_extensions": False}  # Nothing is fetched from the network unasked.
    return DuckdbConnection(need("duckdb", "duckdb").connect(path, read_only=not writable, config=settings))


class DuckdbConnection:
    """See `Connection`."""

    def __init__(self, connection: Any) -> None:
        self._connection, self.commit, self.close = connection, connection.commit, connection.close
        connection.execute("SET enable_progress_bar = false")
        connection.begin()

    def execute(self, sql: str, parameters: tuple[str, ...] = ()) -> list[tuple[object, ...]]:
        return list(self._connection.execute(sql, parameters).fetchall())

    def read(self, sql: str) -> list[pa.Table]:
        result = self._connection.sql(sql)
        return [pa.table({}) if result is None else spooled(pa.RecordBatchReader.from_stream(result))]

    def locate(self, name: str) -> tuple[tuple[str | None, str], bool]:
        schema, table = in_schema(self, name, "?")
        sql = "SELECT 1 FROM information_schema.tables WHERE table_schema = ? AND lower(table_name) = lower(?)"
        return (schema, table), bool(self.execute(sql, (schema or "main", table)))

    def write(self, table: tuple[str | None, str], rows: pa.Table, create: bool) -> None:
        self._connection.register("sortal rows", rows)
        into = f"CREATE TABLE {quoted(*table)} AS" if create else f"INSERT INTO {quoted(*table)}"
        self.execute(f'{into} SELECT * FROM "sortal rows"')
