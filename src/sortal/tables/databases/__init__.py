"""SQLite, DuckDB and PostgreSQL: a query as an input, and a new table as an output."""

from sortal.tables.databases.reading import Query
from sortal.tables.databases.writing import Into, open_database_table

__all__ = ["Into", "Query", "open_database_table"]
