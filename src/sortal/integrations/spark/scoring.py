"""`classify` and `evaluate`: every row is scored on an executor."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.api.classifying import checked_sample, completed, without_stale
from sortal.api.model import Model, ModelSource, classifier_of
from sortal.errors import InputError
from sortal.evaluation import Evaluation, Tally, figures, tally
from sortal.evaluation.checked import CHECKED, WEIGHT
from sortal.evaluation.evaluating import REPEATS, repeats_catalogue
from sortal.integrations.spark.frame import NAME, Batches, Frame, added, source_of
from sortal.integrations.spark.labels import Counted
from sortal.model import Choices, Classifier, result_columns
from sortal.tables import Columns, ReadOptions, codes_of, texts_of, with_columns
from sortal.tables.cells import floats_of

_MOST_CHECKED = 100_000


def classify(
    data: Any,
    model: ModelSource = "hs",
    *,
    text: Columns = None,
    level: int | None = None,
    min_confidence: float | None = None,
    precision: float | None = None,
    checked: Any = None,
    label: str | None = None,
    top: int = 1,
    explain: bool = False,
    rules: Any = None,
    catalogue: Any = None,
    encoder: str | None = None,
    language: str | None = None,
) -> Any:
    """A lazy DataFrame with the columns of `Model.classify`. The options are checked now, on the driver."""
    frame, classifier, options = Frame(data), classifier_of(model, rules, encoder), ReadOptions()
    columns = frame.source.text_columns(text)
    sample = checked_sample(min_confidence, precision, checked, text, label, options)
    choices = Choices(level, 0.5 if min_confidence is None else min_confidence, top, explain, language)
    choices = completed(choices, classifier, precision, sample, catalogue, options)
    return frame.extended(partial(_classified, classifier, columns, choices), "sortal_code")


def _classified(classifier: Classifier, text: list[str], choices: Choices, batch: pa.RecordBatch) -> pa.RecordBatch:
    return without_stale(with_columns(batch, result_columns(classifier, texts_of(batch, text), choices)))


def evaluate(
    data: Any,
    model: ModelSource = "hs",
    *,
    text: Columns = None,
    label: str | None = None,
    level: int | None = None,
    amount: str | None = None,
    rules: Any = None,
    encoder: str | None = None,
    language: str | None = None,
) -> Evaluation:
    """The figures of `Model.evaluate`. The executors add up their tallies, and the driver gets one."""
    frame, classifier = Frame(data), classifier_of(model, rules, encoder)
    if frame.source.find(CHECKED) or frame.source.find(WEIGHT):
        return Model(classifier).evaluate(
            _sample(frame), text=text, label=label, level=level, amount=amount, language=language
        )
    level, money = classifier.level(level), _amount_column(frame, amount)
    table, repeats = Counted(frame, text, label), frame.source.find(REPEATS)
    table.refuse_foreign(classifier.taxonomy)
    columns = [*table.columns, *filter(None, [money, repeats])]
    (total,) = frame.reduced(_Tallier(classifier, table, level, money, repeats), added, columns, table.counts.total())
    if not total.rows:
        raise InputError(f"Every labelled row only repeats the catalogue. To score them even so, drop {repeats}.")
    if money and not total.shares["money"][1]:
        raise InputError(f"The column {money!r} of {NAME} holds no amounts. Name another.")
    found = figures(classifier, total, NAME, language)
    found.update(label=table.label, weighted=False, trained_on_file=False)
    return found


@dataclass(frozen=True)
class _Tallier:
    classifier: Classifier
    table: Counted
    level: int
    amount: str | None
    repeats: str | None

    def __call__(self, batches: Batches) -> list[Tally]:
        return added(map(partial(self._tally, self.table.resolver(self.classifier.taxonomy, strict=False)), batches))

    def _tally(self, nodes_of: Any, batch: pa.RecordBatch) -> Tally:
        labelled = kept = batch.filter(codes_of(batch.column(self.table.label)).is_valid())
        if self.repeats:
            kept = labelled.filter(pa.array(~repeats_catalogue(labelled.column(self.repeats))))
        texts, labels = texts_of(kept, self.table.text), kept.column(self.table.label)
        money = np.abs(np.nan_to_num(floats_of(kept.column(self.amount)), posinf=0, neginf=0)) if self.amount else None
        left_out = Counter({"unlabelled": len(batch) - len(labelled), REPEATS: len(labelled) - len(kept)})
        return replace(
            tally(self.classifier, texts, labels, nodes_of(kept), self.level, None, money), left_out=left_out
        )


def _amount_column(frame: Frame, amount: str | None) -> str | None:
    """Whether `1.234` is a thousand is a question about a whole column of text, which no executor sees."""
    if amount is None:
        return None
    column = frame.source.column("amount", amount)
    kind = frame.source.schema.field(column).type
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
        raise InputError(f"The column {column!r} of {NAME} is of type {kind}. Cast it to a number first.")
    return column


def _sample(frame: Frame) -> Any:
    """A sample that people checked is small, and its weights are read as a whole: the driver evaluates it."""
    rows = frame.head(_MOST_CHECKED + 1)
    if len(rows) > _MOST_CHECKED:
        raise InputError(
            f"With a column {CHECKED} or {WEIGHT}, {NAME} is a checked sample, of at most {_MOST_CHECKED:,} rows. "
            "Keep only the sample's rows, or drop those columns."
        )
    return source_of(rows)
