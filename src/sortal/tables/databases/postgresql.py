"""PostgreSQL, through its ADBC driver, which moves Arrow batches by COPY."""

from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError, need
from sortal.tables.cells import TEXT, strings_of
from sortal.tables.databases.connection import in_schema, quoted
from sortal.tables.frames import spooled

_LONGEST_NAME = 63  # Bytes. PostgreSQL would cut a longer name short, and so might replace another table.
_TYPE_NAME = b"ADBC:postgresql:typname"


def errors() -> tuple[type[Exception], ...]:
    return need("adbc_driver_manager", "postgresql").Error, pa.ArrowException, OSError


def connect(location: str, writable: bool) -> "PostgresqlConnection":
    driver = need("adbc_driver_postgresql.dbapi", "postgresql")
    connection = PostgresqlConnection(driver.connect(f"postgresql://{location}"))
    if not writable:
        connection.execute("SET TRANSACTION READ ONLY")
    return connection


class PostgresqlConnection:
    """See `Connection`."""

    def __init__(self, connection: Any) -> None:
        self._connection, self.commit, self.close = connection, connection.commit, connection.close

    def execute(self, sql: str, parameters: tuple[str, ...] = ()) -> list[tuple[object, ...]]:
        with self._connection.cursor() as cursor:
            if not sql.startswith("SELECT"):
                cursor.adbc_statement.set_sql_query(sql)
                cursor.adbc_statement.execute_update()
                return []
            cursor.execute(sql, parameters or None)
            return list(cursor.fetchall())

    def read(self, sql: str) -> list[pa.Table]:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            rows = spooled(cursor.fetch_record_batch())
        return [pa.Table.from_arrays(list(map(_typed, rows.schema, rows.columns)), rows.column_names)]

    def locate(self, name: str) -> tuple[tuple[str | None, str], bool]:
        table = in_schema(self, name, "$1")
        _check_length(table[1])
        return table, bool(self.execute("SELECT to_regclass($1) IS NOT NULL", (quoted(*table),))[0][0])

    def write(self, table: tuple[str | None, str], rows: pa.Table, create: bool) -> None:
        for name in rows.column_names:
            _check_length(name)
        rows = pa.Table.from_arrays(list(map(_storable, rows.columns)), rows.column_names)
        with self._connection.cursor() as cursor:
            cursor.adbc_ingest(table[1], rows, mode="create" if create else "append", db_schema_name=table[0])


def _check_length(name: str) -> None:
    if len(name.encode()) > _LONGEST_NAME:
        raise InputError(f"PostgreSQL takes names of up to {_LONGEST_NAME} bytes, and {name!r} is longer. Shorten it.")


def _typed(field: pa.Field, column: pa.ChunkedArray) -> Any:
    """The driver gives NUMERIC as text, and types that Arrow lacks in PostgreSQL's own binary form."""
    name = (field.metadata or {}).get(_TYPE_NAME, b"").decode()
    if isinstance(field.type, pa.BaseExtensionType):
        name = getattr(field.type, "type_name", field.type.extension_name.removeprefix("arrow."))
        column = column.cast(field.type.storage_type)
    if name == "numeric":
        return _decimals(column)
    if name == "uuid":
        return pa.array([value and str(UUID(bytes=value)) for value in column.to_pylist()], TEXT)
    if name and name != "bytea" and pa.types.is_binary(column.type):
        raise InputError(f"Sortal cannot read the type {name}. In the query, write {quoted(field.name)}::text.")
    return column


def _decimals(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Exact decimals with as many places as the longest has, or floats where there is a NaN or over 38 digits."""
    places = pc.max(pc.utf8_length(pc.replace_substring_regex(texts, r"^[^.]*\.?", ""))).as_py() or 0
    try:
        return texts.cast(pa.decimal128(38, min(places, 38)))
    except pa.ArrowInvalid:
        return texts.cast(pa.float64())


def _storable(column: pa.ChunkedArray) -> Any:
    """PostgreSQL has no unsigned integers, and keeps times to the microsecond."""
    kind = column.type
    if pa.types.is_unsigned_integer(kind):
        return column.cast(pa.decimal128(20) if kind == pa.uint64() else pa.int64())
    if pa.types.is_time(kind):
        return column.cast(pa.time64("us"), safe=False)
    return strings_of(column) if pa.types.is_struct(kind) or pa.types.is_map(kind) else column
