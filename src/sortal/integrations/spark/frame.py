"""The narrow adapter: a DataFrame as Arrow batches on the executors, and bounded results back on the driver."""

import operator
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from inspect import signature
from itertools import chain
from typing import Any, TypeVar

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructField, StructType

from sortal.errors import InputError
from sortal.integrations.spark.shipping import shipped_to
from sortal.tables import Source
from sortal.tables.part import MemoryPart

Batches = Iterable[pa.RecordBatch]
Piece = TypeVar("Piece")
NAME = "the DataFrame"
_MOST_LABELS = 1_000_000
_ROWS_PER_MERGE, _FAN_IN = 30_000_000, 16
_PIECES = "task int, piece binary"


class Frame:
    """Spark sees the columns under plain numbered names, so that dots, backticks and repeats in theirs do no harm."""

    def __init__(self, data: Any) -> None:
        if not isinstance(data, DataFrame) or data.isStreaming:
            raise InputError(
                f"This takes a batch DataFrame of Spark, not this {type(data).__module__}."
                f"{type(data).__name__}. For files and tables on one machine, use `sortal` itself."
            )
        empty = _arrow_schema(data.schema).empty_table()
        self.source = source_of(empty)  # Finds the columns by name.
        self._names: list[str] = self.source.schema.names
        self._fields = dict(zip(self._names, data.schema.fields, strict=True))
        self._data = data.toDF(*map(self._alias, self._names))

    def label_counts(self, column: str) -> pa.Table:
        """Each distinct `label` of a column, with its `count`."""
        found = self._selected([column]).toDF("label").groupBy("label").count().limit(_MOST_LABELS + 1).toArrow()
        if len(found) > _MOST_LABELS:
            raise InputError(f"The column {column!r} has over {_MOST_LABELS:,} distinct labels. Name the right column.")
        return found.sort_by("label")

    def head(self, rows: int) -> pa.Table:
        return self._data.limit(rows).toArrow().rename_columns(self._names)

    def extended(self, work: Callable[[pa.RecordBatch], pa.RecordBatch], first: str) -> Any:
        """The lazy result of a function that adds columns, from `first` on. The others keep their Spark types."""
        made = work(next(self.source.batches())).schema
        new = from_arrow_schema(pa.schema(list(made)[made.names.index(first) :]))
        fields = [new[name] if name in new.names else self._fields[name] for name in made.names]
        plain = StructType([StructField(f"c{at}", f.dataType, True, f.metadata) for at, f in enumerate(fields)])
        task = partial(_extended, work, _arrow_schema(new))
        return self.mapped(task, self._names, plain).toDF(*(field.name for field in fields))

    def mapped(self, work: Callable[[Batches], Batches], columns: Sequence[str], schema: Any) -> Any:
        """The lazy result of a function on each partition's batches. It is shipped once, with its model."""
        columns = list(dict.fromkeys(columns))
        shipped = shipped_to(self._data.sparkSession, work)

        def task(batches: Batches) -> Iterator[pa.RecordBatch]:
            yield from shipped()(batch.rename_columns(columns) for batch in batches)

        return self._selected(columns).mapInArrow(task, schema)

    def reduced(
        self,
        work: Callable[[Batches], Iterable[Piece]],
        merge: Callable[[Iterable[Piece]], Iterable[Piece]],
        columns: Sequence[str],
        rows: int,
    ) -> Iterator[Piece]:
        """A tree reduction: `work` summarises each partition, and executors `merge` the summaries in rounds."""
        pieces, width = self.mapped(partial(_summed, work), columns, _PIECES), rows // _ROWS_PER_MERGE * _FAN_IN
        while True:
            width = max(width // _FAN_IN, 1)
            pieces = pieces.repartition(width, "task").mapInArrow(partial(_merged, merge), _PIECES)
            if width == 1:
                return _fetched(pieces)

    def _selected(self, columns: Sequence[str]) -> Any:
        return self._data.select(*map(self._alias, columns))

    def _alias(self, name: str) -> str:
        return f"c{self._names.index(name)}"


def _arrow_schema(schema: StructType) -> pa.Schema:
    """Spark 4.2 and later ask for the time zone. Earlier versions take it to be UTC."""
    return to_arrow_schema(
        schema, **({"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {})
    )


def source_of(table: pa.Table) -> Source:
    return Source([MemoryPart(NAME, table)])


def added(tallies: Iterable[Piece]) -> list[Piece]:
    """The merge for pieces that add up to one."""
    return [reduce(operator.add, tallies)]


def streamed(data: Any) -> Iterator[pa.RecordBatch]:
    """A DataFrame's batches in order. The driver holds one partition at a time."""
    return _fetched(data.mapInArrow(_packed, _PIECES))


def _extended(work: Callable[[pa.RecordBatch], pa.RecordBatch], new: pa.Schema, batches: Batches) -> Batches:
    for batch in map(work, batches):
        own = batch.columns[: batch.num_columns - len(new)]
        columns = [*own, *(batch.column(field.name).cast(field.type) for field in new)]
        yield pa.RecordBatch.from_arrays(columns, [f"c{at}" for at in range(len(columns))])


def _summed(work: Callable[[Batches], Iterable[Piece]], batches: Batches) -> Batches:
    return _packed(_unless_empty(work, batches))


def _merged(merge: Callable[[Iterable[Piece]], Iterable[Piece]], batches: Batches) -> Batches:
    pieces = (pickle.loads(cell.as_buffer()) for batch in batches for cell in batch.column("piece"))
    return _packed(_unless_empty(merge, pieces))


def _unless_empty(work: Callable[[Iterable[Any]], Iterable[Piece]], items: Iterable[Any]) -> Iterator[Piece]:
    items = iter(items)
    for first in items:
        yield from work(chain([first], items))


def _packed(pieces: Iterable[object]) -> Iterator[pa.RecordBatch]:
    task = pa.array([TaskContext.get().partitionId()], pa.int32())
    for piece in pieces:
        yield pa.record_batch({"task": task, "piece": pa.array([pickle.dumps(piece, 5)], pa.binary())})


def _fetched(pieces: Any) -> Iterator[Any]:
    return (pickle.loads(row.piece) for row in pieces.toLocalIterator())
