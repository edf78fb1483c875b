"""A query's result as a table. It is run once, and its rows wait in temporary files to be read again."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from sortal.errors import InputError, without_passwords
from sortal.tables.cells import conformed, united
from sortal.tables.databases.connection import connected
from sortal.tables.names import distinct
from sortal.tables.part import Part


@dataclass(frozen=True, repr=False)
class Query:
    """The rows that a database returns, as any input table: `Query("sqlite:///shop.db", "SELECT * FROM items")`."""

    url: str
    sql: str

    def __repr__(self) -> str:
        return without_passwords(self.url)

    @cached_property
    def part(self) -> "QueryPart":
        with connected(self.url, writable=False) as connection:
            pieces = connection.read(self.sql)
        if not pieces[0].num_columns:
            raise InputError(f"The query of {self} returns no columns. Give one such as SELECT * FROM items.")
        return QueryPart(repr(self), pieces)


class QueryPart(Part):
    """The pieces of a query's result, with one type for each column."""

    def __init__(self, name: str, pieces: list[pa.Table]) -> None:
        self._pieces = [piece.rename_columns(distinct(piece.column_names)) for piece in pieces]
        super().__init__(name, pieces[0].column_names, united(piece.schema for piece in self._pieces).types)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        schema = pa.schema(map(self.schema.field, columns))
        return (conformed(piece, schema) for piece in self._pieces)
