"""`evaluate`: a model's accuracy on labelled rows."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.api.model import Model, ModelSource, classifier_of
from sortal.api.output import input_files
from sortal.core import Array, Progress
from sortal.evaluation import CheckedTable, Evaluation, Tally, evaluate_table, metrics, tallies
from sortal.model.labelled import with_labels
from sortal.reporting.evaluation.page import evaluation_page
from sortal.reporting.page import open_page
from sortal.reporting.provenance import origins, provenance
from sortal.tables import Columns, ReadOptions
from sortal.tables.money import money_of

_log = logging.getLogger("sortal")


def evaluate(
    data: Any,
    labels: Sequence[Any] | None = None,
    *,
    model: ModelSource = "hs",
    text: Columns = None,
    label: str | None = None,
    level: int | None = None,
    amount: str | None = None,
    quantity: str | None = None,
    unit_price: str | None = None,
    exclude: str | None = None,
    report: str | Path | None = None,
    rules: Any = None,
    encoder: str | None = None,
    language: str | None = None,
    threads: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """The figures of `evaluate --json`, as a dict. `data` is a labelled table, or texts with their `labels`.

    Rows that are true in the column `exclude` are not scored. `report` names an HTML page to write.
    """
    classifier = classifier_of(model, rules)
    table = CheckedTable(
        with_labels(data, labels, text), text, label, ReadOptions(sheet, encoding), labels_will_do=True
    )
    money = money_of(table.source, amount, quantity, unit_price)
    with open_page(report, [*table.source.paths, *input_files(model, rules)]) as write_page:
        classifier = classifier_of(Model(classifier), encoder=encoder)
        found = evaluate_table(classifier, table, level, money, exclude, language, threads, progress)
        if report:
            options = {"text": table.text, "label": table.label, "level": level, "exclude": exclude, "encoder": encoder}
            options |= money.options if money else {}
            record = provenance(
                "evaluate", {"data": origins(table.source, data), "model": model, "rules": rules}, options
            )
            write_page(evaluation_page(found, record, language))
    if report:
        _log.info(f"Wrote the report {report}.")
    return found


def tally(model: ModelSource, texts: pa.Array, labels: pa.Array, truths: Array, *more: Any, **options: Any) -> Tally:
    """Score one batch of labelled rows. See `sortal.evaluation.tallies.tally`."""
    return tallies.tally(classifier_of(model), texts, labels, truths, *more, **options)


def figures(model: ModelSource, tally: Tally, name: str = "the table", language: str | None = None) -> Evaluation:
    """The figures of a tally, or of a sum of tallies."""
    return metrics.figures(classifier_of(model), tally, name, language)
