"""Parquet files, read a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from sortal.errors import InputError
from sortal.tables.part import BATCH_ROWS, Part
from sortal.tables.unpacking import File


class ParquetPart(Part):
    """A Parquet file."""

    knows_rows = True

    def __init__(self, file: File) -> None:
        self._file = file
        with self._opened() as parquet:
            schema = parquet.schema_arrow
            self.rows = parquet.metadata.num_rows
        super().__init__(file.name, schema.names, schema.types)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        # Parquet takes a dot for a path into a nested column, and cannot pick among equal names.
        by_name = all(name == heading and "." not in name for name, heading in self.headings.items())
        with self._opened() as parquet:
            for batch in parquet.iter_batches(BATCH_ROWS, columns=columns if by_name else None, use_threads=False):
                table = pa.Table.from_batches([batch])
                yield table if by_name else table.rename_columns(self.schema.names)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with pa.OSFile(str(self._file.path)) as stream:
            try:
                yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            except (pa.ArrowException, OSError) as error:
                raise InputError(
                    f"{self._file.name} is damaged, cut short or not Parquet ({error}). Save or download it again."
                ) from error
