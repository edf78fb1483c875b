"""pandas and Polars frames, records and one-shot streams as Arrow tables, and results as frames again."""

import mmap
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.cells import array_of, decoded


def from_records(records: Sequence[Mapping[str, Any]]) -> pa.Table:
    """A table with a column for every key of any record."""
    names = dict.fromkeys(name for record in records for name in record)
    return pa.table({str(name): array_of([record.get(name) for record in records], str(name)) for name in names})


def spooled(stream: pa.RecordBatchReader) -> pa.Table:
    """A stream's rows in a memory-mapped temporary file, where they can be read again and need not fit in memory."""
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, stream.schema) as writer:
            for batch in stream:
                writer.write_batch(batch)
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()


def pandas_frame(data: Any) -> Any:
    """A frame as it is, and a series or index as a frame of one column."""
    return data if data.ndim == 2 else data.to_frame(name="text" if data.name is None else data.name)


def from_pandas(frame: Any) -> pa.Table:
    """The columns of a pandas frame, without its index."""
    arrays = [
        array_of(column.astype(object).where(column.notna(), None) if column.dtype == object else column, str(name))
        for name, column in frame.items()
    ]
    return pa.Table.from_arrays(arrays, [str(name) for name in frame.columns])


def to_pandas(frame: Any, given: pa.Table, result: pa.Table) -> Any:
    """The result as a pandas frame. If it has the frame's rows, it has its index and its very columns too."""
    import pandas as pd

    kept = _unchanged(given, result)
    if kept is None or not result.num_columns:
        return _plain(result).to_pandas()
    added = _plain(result.drop_columns(list(kept))).to_pandas().set_axis(frame.index)
    columns = [frame.iloc[:, kept[name]] if name in kept else added[name] for name in result.column_names]
    return pd.concat(columns, axis=1)


def polars_frame(data: Any) -> Any:
    """A Polars frame, lazy frame or series as a frame."""
    import polars as pl

    return data.to_frame(data.name or "text") if isinstance(data, pl.Series) else data.lazy().collect()


def from_polars(frame: Any) -> pa.Table:
    """The columns of a Polars frame. Arrow has no integers of 128 bits, so those become text."""
    wide = {name: str for name, kind in frame.schema.items() if str(kind) in ("Int128", "UInt128")}
    try:
        return frame.cast(wide).to_arrow()
    except pa.ArrowException as error:
        raise InputError(
            f"A column has a type that Arrow cannot hold ({error}). Drop it or cast it to text."
        ) from error


def to_polars(frame: Any, given: pa.Table, result: pa.Table) -> Any:
    """The result as a Polars frame, in which the user's columns keep their types."""
    import polars as pl

    kept = _unchanged(given, result) or {}
    return pl.DataFrame(
        [
            frame.to_series(kept[name]) if name in kept else pl.Series(name, decoded(result.column(name)))
            for name in result.column_names
        ]
    )


def _plain(table: pa.Table) -> pa.Table:
    return pa.Table.from_arrays([decoded(column) for column in table.columns], table.column_names)


def _unchanged(given: pa.Table, result: pa.Table) -> dict[str, int] | None:
    """The positions of the user's columns that the result holds, or None if it has other rows than the user's."""
    if len(given) != len(result):
        return None
    kept = {
        name: position
        for position, name in enumerate(given.column_names)
        if name in result.column_names and not name.startswith("sortal_")
    }
    # NaN equals nothing, so floats cannot show whether the rows are the same.
    telling = [name for name in kept if not pa.types.is_floating(given.schema.field(name).type)]
    return kept if all(given.column(name).equals(result.column(name)) for name in telling) else None
