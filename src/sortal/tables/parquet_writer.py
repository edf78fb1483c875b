"""Parquet, written a row group at a time."""

import base64

import pyarrow as pa
import pyarrow.parquet as pq

from sortal.tables.cells import TEXT, conformed, is_text
from sortal.tables.writer import Writer, compacted


class ParquetWriter(Writer):
    """Result columns are written straight from their dictionaries, and declared as the plain strings they are."""

    _writer: pq.ParquetWriter | None = None

    def _start(self, schema: pa.Schema) -> None:
        self._schema = pa.schema((field.name, _stored_type(field.type)) for field in schema)
        repetitive = [f.name for f in self._schema if not is_text(f.type) and not pa.types.is_floating(f.type)]
        self._writer = pq.ParquetWriter(
            self._stream, self._schema, store_schema=False, use_dictionary=repetitive, write_statistics=False
        )
        declared = pa.schema((field.name, self._declared_type(field)) for field in schema)
        self._writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(declared.serialize())})

    def _add(self, columns: list[pa.Array]) -> None:
        assert self._writer is not None
        columns = [compacted(c) if pa.types.is_dictionary(c.type) and not c.type.ordered else c for c in columns]
        self._writer.write_table(conformed(pa.Table.from_arrays(columns, self._schema.names), self._schema))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def _declared_type(self, field: pa.Field) -> pa.DataType:
        is_users = self._like and field.name in self._like.headings and not field.name.startswith("sortal_")
        if pa.types.is_dictionary(field.type):
            return field.type if is_users else field.type.value_type
        return _stored_type(field.type)


def _stored_type(kind: pa.DataType) -> pa.DataType:
    if "struct<>" in str(kind):  # JSON's `{}`, for which Parquet has no type.
        return TEXT
    return pa.dictionary(pa.int32(), kind.value_type, kind.ordered) if pa.types.is_dictionary(kind) else kind
