"""Parquet, written a row group at a time."""

import pyarrow as pa
import pyarrow.parquet as pq

from sortal.tables.cells import TEXT, conformed
from sortal.tables.writer import Writer


class ParquetWriter(Writer):
    """The user's columns keep their types, and Sortal's own dictionary columns become plain strings."""

    _writer: pq.ParquetWriter | None = None

    def _start(self, schema: pa.Schema) -> None:
        self._schema = pa.schema((field.name, self._stored_type(field)) for field in schema)
        self._writer = pq.ParquetWriter(self._stream, self._schema)

    def _add(self, columns: list[pa.Array]) -> None:
        assert self._writer is not None
        self._writer.write_table(conformed(pa.Table.from_arrays(columns, self._schema.names), self._schema))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def _stored_type(self, field: pa.Field) -> pa.DataType:
        if "struct<>" in str(field.type):  # JSON's `{}`, for which Parquet has no type.
            return TEXT
        is_users = self._like and field.name in self._like.headings and not field.name.startswith("sortal_")
        return field.type.value_type if pa.types.is_dictionary(field.type) and not is_users else field.type
