"""Evaluating a model on a table of any size, a batch at a time."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa

from sortal.core import Array, Progress, in_order
from sortal.errors import InputError
from sortal.evaluation.checked import CheckedTable, refuse_foreign_table, was_trained_on
from sortal.evaluation.exclusion import DEFAULT_EXCLUDE, EXCLUDE, is_true
from sortal.evaluation.metrics import figures
from sortal.evaluation.sampling import sizes_of
from sortal.evaluation.summary import UNLABELLED, Evaluation
from sortal.evaluation.sums import Tally
from sortal.evaluation.tallies import tally
from sortal.model import Classifier, Labelled
from sortal.tables import codes_of, texts_of
from sortal.tables.money import Money
from sortal.tables.totals import total_rows


@dataclass(frozen=True)
class Evaluator:
    """Tallies the batches of one table, here or on a Spark executor, and turns their sum into figures.

    A row is not scored if it has no label, or is true in the column `exclude`, by default `repeats_catalogue`.
    """

    classifier: Classifier
    table: Labelled
    level: int | None = None
    exclude: str | None = None

    def __post_init__(self) -> None:
        self.classifier.level(self.level)  # Refuses a bad level before any row is read.
        refuse_foreign_table(self.table, self.classifier.taxonomy)

    @property
    def columns(self) -> list[str]:
        """The columns that a batch must have."""
        return [*self.table.text, self.table.label, *filter(None, [self._marks])]

    def tally(
        self,
        batch: pa.RecordBatch,
        amounts: Array | None = None,
        weights_of: Callable[[pa.RecordBatch], Array] | None = None,
    ) -> Tally:
        """`amounts` are for every row of the batch. `weights_of` is called with the rows that are scored."""
        labelled = codes_of(batch.column(self.table.label)).is_valid().to_numpy(zero_copy_only=False)
        labelled = labelled & ~total_rows(batch, self.table.text)  # What a total has in that column is no label.
        rows = np.flatnonzero(labelled & ~is_true(batch.column(self._marks)) if self._marks else labelled)
        left_out = {
            UNLABELLED: int((~labelled).sum()),
            self.exclude or DEFAULT_EXCLUDE: int(labelled.sum()) - len(rows),
        }
        batch = batch.take(rows) if len(rows) < len(batch) else batch
        texts, labels = texts_of(batch, self.table.text), batch.column(self.table.label)
        weights, money = weights_of(batch) if weights_of else None, None if amounts is None else amounts[rows]
        found = tally(self.classifier, texts, labels, self._nodes_of(batch), self.level, weights, money)
        return replace(found, left_out=Counter(left_out))

    def figures(
        self, total: Tally, language: str | None, weighted: bool = False, money: Money | None = None
    ) -> Evaluation:
        source = self.table.source
        if not total.rows:
            raise InputError(
                f"Every labelled row of {source.name} is left out, because it is true in the column {self._marks!r}. "
                "To score them even so, remove that column."
            )
        found = figures(self.classifier, total, source.name, language)
        if money:
            found["money"]["column"] = money.name
        trained_on_file = was_trained_on(source.paths, self.classifier.info)
        found.update(label=self.table.label, weighted=weighted, trained_on_file=trained_on_file)
        return found

    @cached_property
    def _marks(self) -> str | None:
        """The column that marks the rows to leave out, if the table has one."""
        return self.table.source.find(EXCLUDE, self.exclude)

    @cached_property
    def _nodes_of(self) -> Callable[[pa.RecordBatch], Array]:
        return self.table.resolver(self.classifier.taxonomy, strict=False)


def evaluate_table(
    classifier: Classifier,
    table: CheckedTable,
    level: int | None = None,
    money: Money | None = None,
    exclude: str | None = None,
    language: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """The figures for a table's labelled rows."""
    evaluator, progress = Evaluator(classifier, table, level, exclude), progress or Progress()
    amounts = sizes_of(money, money.read()) if money else None
    weights_of = table.weights_of if table.weight else None

    def batches() -> Iterator[tuple[pa.RecordBatch, Array | None]]:
        start = 0
        for batch in table.source.batches([*evaluator.columns, *filter(None, [table.weight])]):
            yield batch, None if amounts is None else amounts[start : start + len(batch)]
            start += len(batch)
            progress.advance(len(batch))

    progress.begin("Evaluating", table.counts.total())
    total = reduce(operator.add, in_order(lambda part: evaluator.tally(*part, weights_of), batches(), threads))
    return evaluator.figures(total, language, bool(table.weight), money)
