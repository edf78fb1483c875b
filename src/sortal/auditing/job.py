"""The audit of one table, from reading it to the summary."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.auditing.auditor import Auditor
from sortal.auditing.checking import Truths
from sortal.auditing.fitting import BATCH_ROWS, Judged, Knowledge, fit_auditor
from sortal.auditing.rows import RowReader
from sortal.auditing.sample import Sample
from sortal.auditing.settled import Decisions, Overrides
from sortal.auditing.tally import Tally
from sortal.core import Progress, Settings, exact_keys, folding_table, in_order, memory_size, split_words
from sortal.errors import InputError
from sortal.evaluation.checked import ROW, read_checked, refuse_foreign
from sortal.model import Labelled, LabelMap, Rules
from sortal.model.background import background
from sortal.scorers.dense import Encoder
from sortal.tables import ReadOptions, Source, with_columns
from sortal.taxonomy import Taxonomy

BYTES_PER_ENTRY = 4_000  # Of the memory budget, for each entry of the sample.


class Audit:
    """The audit of a table of texts and labels. Making one checks the inputs; the work is done when it is asked for.

    To make the passes over the rows elsewhere, a subclass overrides `sampled` and `read_through`, and sets `tally`.
    """

    def __init__(
        self,
        data: Any,
        *,
        taxonomy: Any = None,
        catalogue: Any = None,
        checked: Any = None,
        rules: Any = None,
        decisions: Any = None,
        label_map: Any = None,
        encoder: str | None = None,
        text: str | Sequence[str] | None = None,
        label: str | None = None,
        group: str | None = None,
        language: str | None = None,
        threads: int | None = None,
        seed: int = 0,
        epochs: int | None = None,
        memory: int | str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.settings = Settings(seed, epochs, threads, memory_size(memory), progress=progress or Progress())
        options, self._language = ReadOptions(sheet, encoding), language
        mapping = None if label_map is None else LabelMap(label_map, options)
        self._table = table = Labelled(data, text, label, group, options, mapping)
        if not table.rows:
            raise InputError(f"{table.source.name} has no labels to audit: its column {table.label!r} is empty.")
        entries, decided = (
            None if given is None else Labelled.catalogue(given, text, label, options, mapping)
            for given in (catalogue, decisions)
        )
        self._checked = None if checked is None else read_checked(checked, text, label, options, mapping)
        known = [label for some in (table, entries, decided) if some for label in some.labels]
        tree = Taxonomy.flat(known) if taxonomy is None else Taxonomy.read(taxonomy, ReadOptions(encoding=encoding))
        self._read = read = RowReader.of(table, tree, mapping)
        strays = read.labels.filter(pc.less(read.nodes, 0)).to_pylist()
        refuse_foreign({label: table.counts[label] for label in strays}, table.rows, tree, table.source.name)
        self._overrides = Overrides(
            tree,
            Decisions.read(decided, tree, mapping) if decided else None,
            None if rules is None else Rules.read(rules, tree, options),
        )
        self._examples = background(tree, entries.read(tree) if entries else None, table.rows, seed)
        self._encoder = None if encoder is None else Encoder.open(encoder).name
        self.tally: Tally | None = None  # The counts, once every row has been judged.

    @property
    def source(self) -> Source:
        return self._table.source

    @property
    def auditor(self) -> Auditor:
        return self._fitted[0]

    def batches(self, only_flagged: bool = False) -> Iterator[pa.RecordBatch]:
        """The rows in order with the audit's columns; or just the flagged ones, with their row numbers."""
        judge = partial(self.auditor.judge, language=self._language)
        total, done = None, 0
        for batch, tally in in_order(judge, self.read_through("Judging"), self.settings.threads):
            total = tally if total is None else total + tally
            yield flagged_rows(batch, done) if only_flagged else batch
            done += len(batch)
        self.tally = total

    def summary(self) -> dict[str, Any]:
        """What `audit --json` prints: the error rate, the verdicts and the findings about classes."""
        from sortal.auditing.summary import summary_of

        if self.tally is None:
            for _ in self.batches():
                pass
        assert self.tally
        return summary_of(*self._fitted, self.tally, self._language)

    @cached_property
    def _fitted(self) -> tuple[Auditor, Judged]:
        tree, checked, (sample, alike) = self._overrides.tree, self._checked, self.sampled()
        if not len(sample):
            raise InputError(f"No labelled row of {self.source.name} has a letter or a digit. Check the text column.")
        given = None if checked is None or checked.given is None else tree.resolver(self._read.labels)(checked.given)
        truths = checked and Truths.of(checked, given, alike, tree, self.settings.seed)
        knowledge = Knowledge(self._read, self._overrides, self._examples, truths, self._encoder)
        return fit_auditor(sample, knowledge, self.settings)

    def sampled(self) -> tuple[Sample, Sample]:
        """The sample to fit on, and every row that has a checked text."""
        settings, classes = self.settings, len(self._read.labels)
        wanted = exact_keys(split_words(self._checked.texts, folding_table())) if self._checked else np.empty(0, "u8")
        alike: list[Sample] = []

        def entries(batch: pa.RecordBatch) -> Sample:
            rows = self._read(batch)
            return Sample.of(rows.texts, rows.nodes, rows.groups, settings.seed)

        def noted(sample: Sample) -> Sample:
            found = Sample(sample.table.filter(pa.array(np.isin(sample["key"], wanted))))
            if len(found) or not alike:
                alike[:] = [Sample.merged([*alike, found], 1 << 40, classes)]
            return sample

        samples = in_order(entries, self.read_through("Reading", self._read.columns), settings.threads)
        return Sample.merged(map(noted, samples), settings.memory // BYTES_PER_ENTRY, classes), alike[0]

    def read_through(self, stage: str, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        """One pass over the rows, in small batches."""
        progress = self.settings.progress
        progress.begin(stage, self._table.counts.total())
        for batch in self.source.batches(columns):
            for start in range(0, len(batch), BATCH_ROWS):
                yield batch.slice(start, BATCH_ROWS)
            progress.advance(len(batch))


def flagged_rows(batch: pa.RecordBatch, before: int) -> pa.RecordBatch:
    """The rows to look at of a judged batch, numbered from 1 as in a table that has so many rows before it."""
    numbered = with_columns(batch, {ROW: pa.array(np.arange(before + 1, before + 1 + len(batch)))})
    return numbered.filter(pc.is_in(batch.column("sortal_verdict"), pa.array(["suspect", "replace"])))


def audit(data: Any, **options: Any) -> pa.Table:
    """All the audited rows, in memory. The options are those of `Audit`."""
    return pa.Table.from_batches(list(Audit(data, **options).batches()))
