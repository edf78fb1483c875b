"""`classify`: every row of a table gets a code, a confidence and a status."""

import logging
from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.api.model import ModelSource, classifier_of
from sortal.api.output import Output, table_output
from sortal.core import Array, Progress
from sortal.errors import InputError
from sortal.evaluation import Checked, Promise, promise, read_checked
from sortal.evaluation.promising import HOW_TO_CHECK
from sortal.model import Choices, Classifier, classified
from sortal.model.encoding import with_encoder
from sortal.tables import Columns, ReadOptions, Source, open_texts
from sortal.tables.money import Money, aligned, likeliest_money
from sortal.tables.subtotals import totals_among

_FIRST_ROWS = 10_000
_log = logging.getLogger("sortal")


def classify(
    data: Any,
    model: ModelSource = "hs",
    *,
    output: Output = None,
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
    threads: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Any:
    """The table with the `sortal_*` columns added. With `output`, the rows are streamed to that file instead.

    A code needs `min_confidence`, by default 0.5, or 0.75 for a tariff trained with no labels, such as "hs".
    Or else promise a `precision`, from a `checked` random sample.
    """
    options, progress, counts = ReadOptions(sheet, encoding), progress or Progress(), _Counts()
    classifier = classifier_of(model, rules)
    source, columns = open_texts(data, text, options)
    sample = checked_sample(min_confidence, precision, checked, text, label, options)
    choices = Choices(level, min_confidence, top, explain, language)
    with table_output(output, source, exact=exact, inputs=[model, rules, checked, catalogue]) as out:
        classifier = with_encoder(classifier, encoder) if encoder else classifier
        choices = completed(choices, classifier, precision, sample, catalogue, options)
        progress.begin("Classifying", source.rows if source.knows_rows else None)
        totals = _totals_of_a_sheet(source, columns)
        for batch in classified(classifier, source, columns, choices, threads, totals):
            out.write(batch)
            progress.advance(len(batch))
            if output is not None:
                counts.add(batch)
    summary: dict[str, Any] = {"statuses": dict(counts.statuses), "levels": dict(counts.levels)}
    if sample and isinstance(choices.decide, Promise):
        summary["promise"] = _promise_summary(choices.decide, sample, classifier.level(level))
    return out.result(summary)


def _totals_of_a_sheet(source: Source, text: list[str]) -> Array | None:
    """The rows that are totals, subtotals or footers, found by their words and amounts.

    None for a large export with no total among its first rows. It is not worth reading twice, so each of its rows is
    judged by its own words.
    """
    try:
        rows = _totals_by(likeliest_money(source), source, text)
    except InputError:  # Classifying needs no amounts, so it does not insist that they can be read.
        rows = _totals_by(None, source, text)
    if rows is None:
        return None
    if len(rows):
        _log.info(f"Totals, subtotals and footers get no code: {len(rows):,}, the first at {source.where(rows[0])}.")
    return rows


def _totals_by(money: Money | None, source: Source, text: list[str]) -> Array | None:
    pieces, first = aligned(source.batches(), money.batches() if money else None), []
    for piece in pieces:
        first.append(piece)
        if not source.is_workbook and sum(len(batch) for batch, _ in first) > _FIRST_ROWS:
            batch, amounts = (part[:_FIRST_ROWS] for part in first[0])
            if not money or np.isnan(amounts[totals_among(source, text, [(batch, amounts)]).rows]).all():
                return None
            break
    return totals_among(source, text, chain(first, pieces)).rows


class _Counts:
    """The rows of each status, and the codes given at each level."""

    def __init__(self) -> None:
        self.statuses, self.levels = Counter[str](), Counter[int]()

    def add(self, batch: pa.RecordBatch) -> None:
        for counts, column in (
            (self.statuses, batch["sortal_status"]),
            (self.levels, batch["sortal_level"].filter(batch["sortal_code"].is_valid())),
        ):
            counts.update({count["values"]: count["counts"] for count in column.value_counts().to_pylist()})


def _promise_summary(promised: Promise, sample: Checked, level_asked: int) -> dict[str, Any]:
    counts = {name: getattr(promised, name) for name in ("precision", "level", "checked", "answered", "wrong")}
    return counts | {
        "level_asked": level_asked,
        "sample": sample.name,
        "column": sample.column,
        "unchecked": sample.unfilled,
    }


def checked_sample(
    min_confidence: float | None,
    precision: float | None,
    checked: Any,
    text: Columns,
    label: str | None,
    options: ReadOptions,
) -> Checked | None:
    """The sample behind a promise, if one is asked for."""
    if precision is None and checked is None:
        return None
    if precision is None:
        raise InputError("`checked=` serves a promise. Say which, as in `precision=0.9`.")
    if min_confidence is not None:
        raise InputError("Give `min_confidence=` or `precision=`, not both: a promise sets its own threshold.")
    if checked is None:
        raise InputError(f"There is no promise without a checked random sample of the same source. {HOW_TO_CHECK}")
    return read_checked(checked, text, label, options, labels_will_do=True)


def completed(
    choices: Choices,
    classifier: Classifier,
    precision: float | None,
    sample: Checked | None,
    catalogue: Any,
    options: ReadOptions,
) -> Choices:
    """The choices with a promise in place of the threshold, and with the catalogue's items, where asked for."""
    if precision is not None and sample is not None:
        promised = promise(classifier, sample, precision, choices.level)
        choices = replace(choices, level=promised.level, decide=promised)
    if catalogue is not None:
        from sortal.matching import Catalogue

        choices = replace(choices, more=Catalogue.read(catalogue, encoding=options.encoding))
    return choices
