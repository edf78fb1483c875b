"""`classify` and `evaluate`: every row is scored on an executor."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.api.classifying import checked_sample, completed
from sortal.api.model import Model, ModelSource, classifier_of
from sortal.core import Array
from sortal.errors import InputError
from sortal.evaluation import Evaluation, Tally
from sortal.evaluation.checked import CHECKED, WEIGHT
from sortal.evaluation.evaluating import Evaluator
from sortal.integrations.spark.frame import NAME, Batches, Frame, added, source_of
from sortal.integrations.spark.labels import Counted
from sortal.model import Choices
from sortal.model.columns import classified_batch
from sortal.tables import Columns, ReadOptions
from sortal.tables.cells import floats_of
from sortal.tables.money import money_of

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
    choices = Choices(level, min_confidence, top, explain, language)
    choices = completed(choices, classifier, precision, sample, catalogue, options)
    return frame.extended(partial(classified_batch, classifier, columns, choices), "sortal_code")


def evaluate(
    data: Any,
    model: ModelSource = "hs",
    *,
    text: Columns = None,
    label: str | None = None,
    level: int | None = None,
    amount: str | None = None,
    quantity: str | None = None,
    unit_price: str | None = None,
    exclude: str | None = None,
    rules: Any = None,
    encoder: str | None = None,
    language: str | None = None,
) -> Evaluation:
    """The figures of `Model.evaluate`. The executors add up their tallies, and the driver gets one."""
    frame, classifier = Frame(data), classifier_of(model, rules, encoder)
    if frame.source.find(CHECKED) or frame.source.find(WEIGHT):
        return Model(classifier).evaluate(
            _sample(frame),
            text=text,
            label=label,
            level=level,
            amount=amount,
            quantity=quantity,
            unit_price=unit_price,
            exclude=exclude,
            language=language,
        )
    table, money = Counted(frame, text, label), money_of(frame.source, amount, quantity, unit_price)
    factors = [_numeric_column(frame, column) for column in money.columns] if money else []
    evaluator = Evaluator(classifier, table, level, exclude)
    columns = [*evaluator.columns, *factors]
    (total,) = frame.reduced(partial(_tallied, evaluator, factors), added, columns, table.counts.total())
    if money and total.rows and total.money and not total.money.total:
        raise InputError(f"{money.name!r} in {NAME} holds no amounts. Name other columns for the money.")
    return evaluator.figures(total, language, money=money)


def _tallied(evaluator: Evaluator, factors: list[str], batches: Batches) -> list[Tally]:
    """The tally of one partition. A row's money is the product of the columns `factors`."""

    def amounts(batch: pa.RecordBatch) -> Array | None:
        product = np.prod([floats_of(batch.column(name)) for name in factors], axis=0)
        return np.abs(np.nan_to_num(product, posinf=0, neginf=0)) if factors else None

    return added(evaluator.tally(batch, amounts(batch)) for batch in batches)


def _numeric_column(frame: Frame, column: str) -> str:
    """The column must be numeric: the decimal mark of a text column is inferred from all its rows, not one batch."""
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
