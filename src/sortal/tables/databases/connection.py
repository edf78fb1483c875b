"""What every database provides, and how a URL is opened. No password ever reaches an error."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

import pyarrow as pa

from sortal.errors import DATABASE_URL, PASSWORD, InputError

_MODULES = {"sqlite": "sqlite", "duckdb": "duckdb", "postgresql": "postgresql", "postgres": "postgresql"}


class Connection(Protocol):
    """One transaction. Closing it before `commit` undoes everything. A `table` is a schema, or None, and a name."""

    def execute(self, sql: str, parameters: tuple[str, ...] = ()) -> list[tuple[object, ...]]:
        """Run a statement, and return its few rows."""

    def read(self, sql: str) -> list[pa.Table]:
        """A query's rows, in temporary files. There is at least one piece, and their types may differ."""

    def locate(self, name: str) -> tuple[tuple[str | None, str], bool]:
        """The table that a user's name stands for, and whether it exists."""

    def write(self, table: tuple[str | None, str], rows: pa.Table, create: bool) -> None: ...

    def commit(self) -> None: ...

    def close(self) -> None: ...


@contextmanager
def connected(url: str, writable: bool) -> Iterator[Connection]:
    """A connection, whose driver's errors become `InputError`s. Unless `writable`, it can change nothing."""
    scheme = DATABASE_URL.match(url)
    if re.search(r":[^/@]*\s[^/]*@", url):
        raise InputError("The database's password holds a space. In a URL, write it as %20.")
    if not scheme or scheme[1].lower() not in _MODULES:
        raise InputError(
            f"{url} is not a database that Sortal knows. Begin with sqlite:///, duckdb:/// or postgresql://."
        )
    module = import_module(f"sortal.tables.databases.{_MODULES[scheme[1].lower()]}")
    try:
        with closing(module.connect(url[scheme.end() :], writable)) as connection:
            yield connection
    except module.errors() as error:
        cause = " ".join(str(error).split())[:400]
        for found in PASSWORD.finditer(url):  # A driver that misreads the URL may quote a part of the password.
            for part in filter(None, (unquote(found[2]), *re.split("[@/?]", found[2]))):
                cause = cause.replace(part, "***")
        # The driver's error is not chained, since it may quote the URL.
        raise InputError(
            f"Cannot {'write to' if writable else 'read from'} {url}: {cause} Nothing was changed."
        ) from None


def file_of(location: str, must_exist: bool) -> Path:
    """The file of an SQLite or DuckDB URL, given what follows its `://`."""
    path = Path(location.removeprefix("/")).expanduser()
    if not (path.is_file() if must_exist else path.parent.is_dir() and not path.is_dir()) or "memory:" in location:
        raise InputError(
            f"There is no {'database' if must_exist else 'folder for the database'} {str(path)!r}. Three slashes begin "
            "a relative path, as in sqlite:///items.db, and four an absolute one, as in sqlite:////data/items.db."
        )
    return path


def quoted(*names: str | None) -> str:
    """A name, or a schema and a name, as SQL."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names if name is not None)


def in_schema(connection: Connection, name: str, mark: str) -> tuple[str | None, str]:
    """`sales.items` is a table of the schema `sales` if there is one. `mark` is the driver's first placeholder."""
    schema, _, table = name.partition(".")
    sql = f"SELECT 1 FROM information_schema.schemata WHERE schema_name = {mark}"
    return (schema, table) if table and connection.execute(sql, (schema,)) else (None, name)
