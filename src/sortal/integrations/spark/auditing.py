"""`audit`: the executors sample and judge, and the driver fits the auditor on the merged sample."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as sql

from sortal.auditing import Audit, Auditor
from sortal.auditing.counts import AuditCounts
from sortal.auditing.job import NO_LIMIT
from sortal.core import Progress
from sortal.integrations.spark.frame import Batches, Frame, added, source_of
from sortal.integrations.spark.labels import Counted
from sortal.model import LabelMap
from sortal.model.label_errors.groups import NO_GROUP, group_column
from sortal.model.label_errors.sample import BYTES_PER_ENTRY, Sample
from sortal.tables import Columns
from sortal.taxonomy import Taxonomy

_MOST_STAND_INS = 1_000_000
_PIECE_ENTRIES = 1 << 15
Samples = tuple[Sample, Sample]  # The sample to fit on, and the rows that have a checked text.


def audit(
    data: Any,
    *,
    text: Columns = None,
    label: str | None = None,
    group: str | None = None,
    only_flagged: bool = False,
    summary: bool = False,
    **options: Any,
) -> Any:
    """A lazy DataFrame with the columns of `sortal.audit`, whose options it takes; with `summary`, also that.

    The auditor is fitted now. A summary costs one more pass over the rows, and gives no money.
    """
    frame, label_map, language = Frame(data), options.get("label_map"), options.get("language")
    table = Counted(frame, text, label, None, None if label_map is None else LabelMap(label_map))
    table.group = group_column(table, group)
    if options.get("taxonomy") is not None:
        table.refuse_foreign(Taxonomy.read(options["taxonomy"]))
    job = _SpreadAudit(_stand_in(table), text=table.text, label=table.label, group=table.group or NO_GROUP, **options)
    job.draw(frame, table)
    judged = frame.extended(partial(_judged, job.auditor, language), "sortal_verdict")
    judged = judged.filter(sql.col("sortal_verdict").isin("suspect", "replace")) if only_flagged else judged
    return (judged, job.summary_of(frame, table)) if summary else judged


class _SpreadAudit(Audit):
    """An audit whose two passes over the rows run on the executors. All that lies between them is inherited."""

    _partition: Batches
    _samples: Samples

    def draw(self, frame: Frame, table: Counted) -> None:
        """Samples merge to the same in any order, so this is the very sample that one machine would draw."""
        shipped = copy(self)
        shipped.settings = replace(self.settings, threads=1, progress=Progress())
        merge = partial(_merged, self.settings.memory // BYTES_PER_ENTRY, len(table.labels))
        pieces = frame.reduced(shipped._pieces_of, partial(_merged_pieces, merge), table.columns, table.counts.total())
        self._samples = merge(pieces)

    def summary_of(self, frame: Frame, table: Counted) -> dict[str, Any]:
        (self.tally,) = frame.reduced(partial(_tallied, self.auditor), added, table.columns, table.counts.total())
        return self.summary()

    def _pieces_of(self, batches: Batches) -> Iterator[Samples]:
        own = copy(self)
        own._partition = batches
        return _in_pieces(*Audit.sampled(own))

    def read_through(self, stage: str, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        return iter(self._partition)

    def sampled(self) -> Samples:
        return self._samples


def _stand_in(table: Counted) -> Any:
    """A table with no texts and the same labels, in the same shares: all that an audit needs to check its inputs."""
    counts = table.found["count"].to_numpy()
    counts = np.ceil(counts * min(1, _MOST_STAND_INS / counts.sum())).astype(np.int64)
    places = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    labels = pa.DictionaryArray.from_arrays(places, table.found["label"].combine_chunks())
    return source_of(pa.table(dict.fromkeys(table.columns, pa.nulls(len(labels))) | {table.label: labels}))


def _merged(room: int, classes: int, pieces: Iterable[Samples]) -> Samples:
    matches: list[Sample] = []

    def drawn() -> Iterator[Sample]:
        for sample, checked in pieces:
            if len(checked) or not matches:
                matches.append(checked)
            yield sample

    return Sample.merged(drawn(), room, classes), Sample.merged(matches, NO_LIMIT, classes)


def _merged_pieces(merge: partial[Samples], pieces: Iterable[Samples]) -> Iterator[Samples]:
    return _in_pieces(*merge(pieces))


def _in_pieces(*samples: Sample) -> Iterator[Samples]:
    """Small enough to be cells of a DataFrame. They are copies, since a slice would be pickled with all its table."""
    for start in range(0, max(1, *map(len, samples)), _PIECE_ENTRIES):
        first, second = (
            replace(sample, table=sample.table.take(np.arange(start, min(start + _PIECE_ENTRIES, len(sample)))))
            for sample in samples
        )
        yield first, second


def _judged(auditor: Auditor, language: str | None, batch: pa.RecordBatch) -> pa.RecordBatch:
    return auditor.judge(batch, language)[0]


def _tallied(auditor: Auditor, batches: Batches) -> list[AuditCounts]:
    return added(auditor.judge(batch)[1] for batch in batches)
