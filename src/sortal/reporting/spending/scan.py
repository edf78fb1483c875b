"""The one pass over the table. A few numbers for each row go to a temporary file, so that memory does not grow."""

import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sortal.core import Array, Progress
from sortal.errors import InputError
from sortal.model import Choices, Classifier, classified
from sortal.reporting.codes import CODE, GIVEN, CodeColumns, CodeNames
from sortal.reporting.columns import Distinct
from sortal.reporting.spending.dates import without_time
from sortal.reporting.spending.set_aside import RepeatFinder, StatusColumns
from sortal.reporting.spending.splits import Split, usual_splits
from sortal.tables import Source
from sortal.tables.money import Money, aligned
from sortal.tables.subtotals import TotalFinder

_CHUNK_ROWS = 1 << 17
# For each number of decimals, finest first, the largest sum of units that floats or integers hold exactly.
_ROOM = {6: 2**52, 4: 2**62, 2: 2**62, 0: 2**62}
_LARGEST_UNITS = 2**52


@dataclass(frozen=True)
class Request:
    """What to report on. With a `classifier`, the rows are coded on the way."""

    source: Source
    money: Money | None = None
    text: Sequence[str] = ()
    label: str | None = None
    by: Sequence[str] | None = ()  # Empty for the usual splits, and None for no splits.
    ids: Sequence[str] = ()
    statuses: Sequence[str] = ()
    keep_cancelled: bool = False
    classifier: Classifier | None = None
    language: str = "en"
    threads: int | None = None


class Scan:
    """Reads the table when it is made. `records` then gives the numbers kept for its rows, as often as is needed."""

    def __init__(self, request: Request, progress: Progress) -> None:
        self.request, source = request, request.source
        asked = list(dict.fromkeys(Split.of(source, name) for name in request.by or ()))
        self.splits = asked or ([] if request.by is None else usual_splits(source))
        self.status_columns, self.repeats = StatusColumns(source, request.statuses), RepeatFinder(source, request.ids)
        self.code_columns = (
            CodeColumns(CODE, "sortal_name", "sortal_status") if request.classifier else CodeColumns.of(source)
        )
        self.codes, self.labels = CodeNames(), Distinct()
        self.split_cells = [Distinct() for _ in self.splits]
        self.rows = 0
        self._gross, self._largest, self._largest_row = 0.0, 0.0, 0
        self._record = np.dtype(
            [
                *(("amount", "f8"), ("code", "i4"), ("label", "i4"), ("coder", "i1"), ("reason", "i1")),
                *(("cancelled", "?"), ("ceiling", "?"), ("cells", "i4", (len(self.splits),))),
            ]
        )
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the scan
        weakref.finalize(self, self._file.close)

        totals = TotalFinder(source, request.text)
        progress.begin("Classifying" if request.classifier else "Reading")
        for batch, amounts in aligned(self._batches(), request.money.batches() if request.money else None):
            records = self._records_of(batch, amounts)
            totals.add(batch, amounts, records["cancelled"].copy())
            self.repeats.add(batch)
            self._file.write(records.tobytes())
            self._measure(amounts)
            progress.advance(len(batch))
        self.scale = self._scale()
        self.totals = totals.finish()
        self.repeated, self.sharing_an_id = self.repeats.finish()

    def records(self) -> Iterator[tuple[Array, Array]]:
        """The rows' numbers and their records, in chunks. A table with no rows gives one empty chunk."""
        for start in range(0, self.rows or 1, _CHUNK_ROWS):
            self._file.seek(start * self._record.itemsize)
            records = np.frombuffer(self._file.read(_CHUNK_ROWS * self._record.itemsize), self._record)
            yield start + np.arange(len(records)), records

    def _batches(self) -> Iterator[pa.RecordBatch]:
        request = self.request
        if not request.classifier:
            return request.source.batches()
        choices = Choices(language=request.language)
        return classified(request.classifier, request.source, request.text, choices, request.threads)

    def _records_of(self, batch: pa.RecordBatch, amounts: Array) -> Array:
        records, request = np.zeros(len(batch), self._record), self.request
        records["amount"], records["coder"] = amounts, GIVEN
        if self.code_columns:
            records["code"] = self.codes.numbers(batch, self.code_columns)
            records["coder"] = self.code_columns.coders(batch)
        if request.label:
            records["label"] = self.labels.numbers(batch[request.label])
        records["cancelled"], records["ceiling"] = (
            self.status_columns.cancelled(batch),
            self.status_columns.ceilings(batch),
        )
        records["reason"] = self.status_columns.reasons(batch, records["cancelled"] & (not request.keep_cancelled))
        for at, (split, cells) in enumerate(zip(self.splits, self.split_cells, strict=True)):
            column = batch[split.column]
            records["cells"][:, at] = cells.numbers(without_time(column) if split.period else column)
        return records

    def _measure(self, amounts: Array) -> None:
        sizes = np.abs(np.where(np.isnan(amounts), 0, amounts))
        if sizes.max(initial=0) > self._largest:
            self._largest, self._largest_row = sizes.max(), self.rows + int(sizes.argmax())
        self._gross += sizes.sum()
        self.rows += len(amounts)

    def _scale(self) -> int:
        """How many units make 1 of money: as many as can be added up exactly."""
        for decimals, room in _ROOM.items():
            scale: int = 10**decimals
            if self._largest < _LARGEST_UNITS / scale and self._gross < room / scale:
                return scale
        raise InputError(
            f"{self.request.source.where(self._largest_row)}: the amount {self._largest:.3g} is too large to add up "
            "exactly. Correct it, or check that the column holds money and not an id."
        )
