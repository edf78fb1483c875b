"""The audit of one table. It is read three times: for its labels, for a sample to fit on, and to judge every row."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.auditing.auditor import Auditor
from sortal.auditing.checking import CheckedLabels
from sortal.auditing.counts import AuditCounts
from sortal.auditing.fitting import FittedAudit, fit_auditor
from sortal.auditing.reviewed import Reviewed
from sortal.auditing.rows import RowReader
from sortal.core import Array, Progress, Settings, exact_keys, folding_table, in_order, memory_size, split_words
from sortal.errors import InputError
from sortal.evaluation.checked import ROW, read_checked, refuse_foreign_table
from sortal.model import Labelled, LabelMap, Rules
from sortal.model.background import background
from sortal.model.decisions import DecisionTable
from sortal.model.label_errors import Sample
from sortal.model.label_errors.fitting import ROWS_AT_ONCE
from sortal.model.label_errors.groups import group_column
from sortal.model.label_errors.sample import BYTES_PER_ENTRY
from sortal.scorers.dense import Encoder
from sortal.tables import ReadOptions, Source, with_columns
from sortal.tables.money import aligned, money_of, usual_money
from sortal.taxonomy import Taxonomy

NO_LIMIT = 1 << 40  # As the room of a sample.
_log = logging.getLogger("sortal")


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
        amount: str | None = None,
        quantity: str | None = None,
        unit_price: str | None = None,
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
        tree = None if taxonomy is None else Taxonomy.read(taxonomy, options, beside=[data, catalogue])
        mapping = None if label_map is None else LabelMap(label_map, options, tree)
        self._table = table = Labelled(data, text, label, None, options, mapping)
        table.group = group_column(table, group)
        self._money = money_of(table.source, amount, quantity, unit_price)
        if not table.rows:
            raise InputError(f"{table.source.name} has no labels to audit: its column {table.label!r} is empty.")
        entries, decided = (
            None if given is None else Labelled.catalogue(given, text, label, options, mapping)
            for given in (catalogue, decisions)
        )
        self._checked = None if checked is None else read_checked(checked, text, label, options, mapping)
        tree = tree or _flat_tree(table, entries, decided)
        refuse_foreign_table(table, tree)
        self._read = RowReader.of(table, tree, mapping)
        self._reviewed = Reviewed(
            tree,
            DecisionTable.read(decided, tree, mapping) if decided else None,
            None if rules is None else Rules.read(rules, tree, options),
        )
        self._background = background(tree, entries.read(tree) if entries else None, 0, seed)
        self._encoder = None if encoder is None else Encoder.open(encoder).name
        self.tally: AuditCounts | None = None  # The counts, once every row has been judged.

    @property
    def source(self) -> Source:
        return self._table.source

    @property
    def auditor(self) -> Auditor:
        return self._fitted.auditor

    def batches(self, only_flagged: bool = False) -> Iterator[pa.RecordBatch]:
        """The rows in order with the audit's columns; or just the flagged ones, with their row numbers."""
        auditor, amounts, total, done = self.auditor, self._amounts(), None, 0

        def judged(piece: tuple[pa.RecordBatch, Array]) -> tuple[pa.RecordBatch, AuditCounts]:
            return auditor.judge(piece[0], self._language, piece[1] if amounts else None)

        for batch, counts in in_order(judged, aligned(self.read_through("Judging"), amounts), self.settings.threads):
            total = counts if total is None else total + counts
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
        return summary_of(self._fitted, self.tally, self._language, self._money.name if self._money else None)

    def sampled(self) -> tuple[Sample, Sample]:
        """The sample to fit on, and every row that has a checked text."""
        settings, classes = self.settings, len(self._read.labels)
        wanted = exact_keys(split_words(self._checked.texts, folding_table())) if self._checked else np.empty(0, "u8")
        matches: list[Sample] = []

        def entries(batch: pa.RecordBatch) -> Sample:
            rows = self._read(batch)
            return Sample.of(rows.texts, rows.nodes, rows.groups, settings.seed)

        def keeping_matches(sample: Sample) -> Sample:
            found = Sample(sample.table.filter(pa.array(np.isin(sample["key"], wanted))))
            if len(found) or not matches:
                matches[:] = [Sample.merged([*matches, found], NO_LIMIT, classes)]
            return sample

        samples = in_order(entries, self.read_through("Reading", self._read.columns), settings.threads)
        return Sample.merged(map(keeping_matches, samples), settings.memory // BYTES_PER_ENTRY, classes), matches[0]

    def read_through(self, stage: str, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        """One pass over the rows, in small batches."""
        progress = self.settings.progress
        progress.begin(stage, self._table.counts.total())
        for batch in self.source.batches(columns):
            for start in range(0, len(batch), ROWS_AT_ONCE):
                yield batch.slice(start, ROWS_AT_ONCE)
            progress.advance(len(batch))

    @cached_property
    def _fitted(self) -> FittedAudit:
        tree, checked, (sample, matches) = self._reviewed.tree, self._checked, self.sampled()
        if not len(sample):
            raise InputError(f"No labelled row of {self.source.name} has a letter or a digit. Check the text column.")
        given = None if checked is None or checked.given is None else tree.resolver(self._read.labels)(checked.given)
        truths = CheckedLabels.of(checked, given, matches, tree) if checked else None
        fitted = fit_auditor(sample, self._read, self._reviewed, self._background, truths, self._encoder, self.settings)
        detector = fitted.auditor.detector
        if self._read.group and not detector.uses_groups:
            _log.info(
                f"Did not hold out by {self._read.group!r}: its groups share too few classes to judge each other."
            )
        if (level := detector.classes.tree.depth) < tree.levels[sample["node"]].max():
            _log.info(f"Judged the labels at level {level}: below it, too many classes have only a few rows.")
        return fitted

    def _amounts(self) -> Iterator[Array] | None:
        """The rows' money, if there is a bad batch to give it for. A column that nobody named may be unreadable."""
        if not self.auditor.detector.batches.is_bad.any():
            return None
        if not self._money:
            try:
                money = usual_money(self.source)
                for _ in money.batches() if money else ():
                    pass
                self._money = money
            except InputError as error:
                _log.warning(f"The bad batches are listed without their money. {error}")
        return self._money.batches() if self._money else None


def _flat_tree(table: Labelled, *others: Labelled | None) -> Taxonomy:
    """The table's labels, and those of the others that are not just one of them respelt, as 21.0 is for 21."""
    tree = Taxonomy.flat(table.labels)
    for other in filter(None, others):
        labels = pa.array(other.labels, pa.string())
        tree = tree.with_labels(labels.filter(pa.array(tree.resolve(labels) < 0)))
    return tree


def flagged_rows(batch: pa.RecordBatch, before: int) -> pa.RecordBatch:
    """The rows to look at of a judged batch, numbered from 1 as in a table that has so many rows before it."""
    numbered = with_columns(batch, {ROW: pa.array(np.arange(before + 1, before + 1 + len(batch)))})
    return numbered.filter(pc.is_in(batch.column("sortal_verdict"), pa.array(["suspect", "replace"])))


def audit(data: Any, **options: Any) -> pa.Table:
    """All the audited rows, in memory. The options are those of `Audit`."""
    return pa.Table.from_batches(list(Audit(data, **options).batches()))
