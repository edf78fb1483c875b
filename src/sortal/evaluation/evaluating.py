"""Evaluating a model on a table of any size, a batch at a time."""

import operator
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, Progress, in_order
from sortal.errors import InputError
from sortal.evaluation.checked import CheckedTable, refuse_foreign, was_learnt
from sortal.evaluation.metrics import figures
from sortal.evaluation.sampling import amounts_of
from sortal.evaluation.tallies import Tally, tally
from sortal.evaluation.wording import Evaluation
from sortal.model import Classifier
from sortal.tables import codes_of, texts_of

REPEATS = "repeats_catalogue"
_TRUE = ("true", "t", "1", "yes", "sim", "verdadeiro")


def evaluate(
    classifier: Classifier,
    table: CheckedTable,
    level: int | None = None,
    amount: str | None = None,
    language: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """The figures for a table's labelled rows. Rows that only repeat the catalogue would flatter, and are left out."""
    source, tree, progress = table.source, classifier.taxonomy, progress or Progress()
    level, repeats = classifier.level(level), source.find(REPEATS)
    known = tree.resolve(pa.array(table.labels, pa.string())) >= 0
    lacking = {label: table.counts[label] for label, is_known in zip(table.labels, known, strict=True) if not is_known}
    refuse_foreign(lacking, table.rows, tree, source.name)
    nodes_of, amounts = table.resolver(tree, strict=False), amounts_of(source, amount) if amount else None

    def work(part: tuple[int, pa.RecordBatch]) -> Tally:
        start, batch = part
        truths = nodes_of(batch)
        labelled = _is_labelled(batch.column(table.label), truths)
        rows = np.flatnonzero(labelled & ~repeats_catalogue(batch.column(repeats)) if repeats else labelled)
        left_out = Counter({"unlabelled": len(batch) - int(labelled.sum()), REPEATS: int(labelled.sum()) - len(rows)})
        batch = batch.take(rows) if len(rows) < len(batch) else batch
        weights = table.weights_of(batch) if table.weight else None
        money = None if amounts is None else amounts[start + rows]
        texts, labels = texts_of(batch, table.text), batch.column(table.label)
        return replace(tally(classifier, texts, labels, truths[rows], level, weights, money), left_out=left_out)

    def parts() -> Iterator[tuple[int, pa.RecordBatch]]:
        start = 0
        for batch in source.batches([*table.text, table.label, *filter(None, [table.weight, repeats])]):
            yield start, batch
            start += len(batch)
            progress.advance(len(batch))

    progress.begin("Evaluating", table.counts.total())
    total = reduce(operator.add, in_order(work, parts(), threads))
    if not total.rows:
        raise InputError(
            f"Every labelled row of {source.name} only repeats the catalogue, which says nothing of typed text. "
            f"To score them even so, remove the column {repeats}."
        )
    found = figures(classifier, total, source.name, language)
    found.update(
        label=table.label, weighted=bool(table.weight), trained_on_file=was_learnt(source.paths, classifier.info)
    )
    return found


def repeats_catalogue(cells: pa.Array) -> Array:
    """Which rows are marked so, in whatever way a file has spelt true."""
    marked: Array = pc.is_in(pc.utf8_lower(codes_of(cells)), pa.array(_TRUE)).to_numpy(zero_copy_only=False)
    return marked


def _is_labelled(labels: pa.Array, truths: Array) -> Array:
    labelled: Array = truths >= 0
    if len(others := np.flatnonzero(~labelled)):
        labelled[others] = codes_of(labels.take(others)).is_valid().to_numpy(zero_copy_only=False)
    return labelled
