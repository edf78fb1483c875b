"""Whatever a user hands over, as a `Source`."""

import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.errors import DATABASE_URL, InputError
from sortal.tables import frames
from sortal.tables.cells import array_of, strings_of
from sortal.tables.databases import Query
from sortal.tables.files import files_in, read_parts
from sortal.tables.part import MemoryPart, ReadOptions
from sortal.tables.source import Columns, Source, column_names


def open_table(data: Any, wanted: Sequence[str] = (), options: ReadOptions = ReadOptions()) -> Source:  # noqa: B008
    """Open a path, a list of `Path`s, a `Query`, a list of texts, a pandas, Polars or Arrow table, or an Arrow stream.

    `wanted` holds column names or roles, by which the header is found under title rows.
    """
    if isinstance(data, Source):
        return data
    if isinstance(data, str) and DATABASE_URL.match(data):
        raise InputError(f"{data} is no file. For a database, give sortal.Query(url, sql); download any other first.")
    if isinstance(data, str | os.PathLike | Query):
        data = [data if isinstance(data, Query) else Path(data)]
    if isinstance(data, list | tuple) and data and all(isinstance(item, os.PathLike | Query) for item in data):
        return _files_and_queries(data, wanted, options)
    if _is_from("pandas", data, "DataFrame", "Series", "Index"):
        frame = frames.pandas_frame(data)
        part = MemoryPart("the table", frames.from_pandas(frame))
        return Source([part], restore=partial(frames.to_pandas, frame, part.table))
    if _is_from("polars", data, "DataFrame", "Series", "LazyFrame"):
        frame = frames.polars_frame(data)
        part = MemoryPart("the table", frames.from_polars(frame))
        return Source([part], restore=partial(frames.to_polars, frame, part.table))
    return Source([MemoryPart("the table", _arrow_table(data))])


def open_texts(data: Any, text: Columns, options: ReadOptions) -> tuple[Source, list[str]]:
    """A table, and the columns that make up its text."""
    names = column_names(text)
    source = open_table(data, names or ["text"], options)
    return source, source.text_columns(names)


def _files_and_queries(items: Sequence[Any], wanted: Sequence[str], options: ReadOptions) -> Source:
    """The rows of the files, and then those of the queries."""
    paths = [file for item in items if not isinstance(item, Query) for file in files_in(Path(item), wanted, options)]
    parts = read_parts(paths, wanted, options) if paths else []
    queried = [item.part for item in items if isinstance(item, Query)]
    return Source([*parts, *queried], [path for path in paths if str(path) != "-"])


def _is_from(library: str, data: Any, *classes: str) -> bool:
    """Only a library that is already imported can have made the data."""
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, name) for name in classes))


def _arrow_table(data: Any) -> pa.Table:
    if isinstance(data, pa.Table):
        return data
    if isinstance(data, pa.RecordBatch):
        return pa.Table.from_batches([data])
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return pa.table({"text": data})
    if hasattr(data, "__arrow_c_stream__"):
        return frames.spooled(pa.RecordBatchReader.from_stream(data))
    if isinstance(data, dict) and all(isinstance(column, list | tuple | np.ndarray) for column in data.values()):
        return _columns_table(data)
    if isinstance(data, list | tuple) and data and all(isinstance(row, dict) for row in data):
        return frames.from_records(data)
    if isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1):
        return pa.Table.from_arrays([strings_of(array_of(data))], ["text"])
    raise InputError(
        f"Cannot read a table from a {type(data).__name__}. "
        "Give a path, a list of texts, or a pandas, Polars or Arrow table."
    )


def _columns_table(columns: dict[Any, Any]) -> pa.Table:
    if len({len(values) for values in columns.values()}) > 1:
        raise InputError("The columns differ in length. Give each one a value for every row.")
    return pa.table({str(name): array_of(values, str(name)) for name, values in columns.items()})
