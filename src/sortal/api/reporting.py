"""`report`: what was bought, added up by taxonomy node, as a page and a table."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.api.model import ModelSource, classifier_of
from sortal.api.output import Output, input_files, table_output
from sortal.core import Progress
from sortal.errors import InputError
from sortal.evaluation import read_checked
from sortal.messages import Messages
from sortal.model.builtin import BUILT_IN
from sortal.reporting.codes import CODE, CodeColumns
from sortal.reporting.page import open_page
from sortal.reporting.provenance import origins, provenance
from sortal.reporting.spending.checking import estimates_of
from sortal.reporting.spending.page import spending_page
from sortal.reporting.spending.rows import Spending
from sortal.reporting.spending.scan import Request, Scan
from sortal.reporting.spending.summary import Summary
from sortal.reporting.spending.table import totals_table
from sortal.tables import Columns, ReadOptions, Source, column_names, open_table
from sortal.tables.money import STAGES, money_of, usual_money
from sortal.taxonomy import Taxonomy

_log = logging.getLogger("sortal")


@dataclass(frozen=True)
class Report:
    """The result of `sortal.report`."""

    totals: pa.Table  # A line for each node, for the uncoded rows and for each reason to set rows aside.
    summary: dict[str, Any]  # The headline figures, the cautions and the provenance, as JSON values.
    html: str = field(repr=False)  # The page.


def report(
    data: Any,
    model: ModelSource | None = None,
    *,
    output: str | Path | None = None,
    totals: Output = None,
    amount: str | None = None,
    quantity: str | None = None,
    unit_price: str | None = None,
    measure: str | None = None,
    by: Columns = None,
    checked: Any = None,
    taxonomy: Any = None,
    label: str | None = None,
    ids: Columns = None,
    status: Columns = None,
    keep_cancelled: bool = False,
    language: str | None = None,
    text: Columns = None,
    threads: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Add up a table's rows and money by node. `model` gives the tree, and codes a table that has no codes.

    `output` names the page to write, and `totals` the table, by default beside the page. With a `checked` random
    sample, each node also gets a corrected total and its 95% interval.
    """
    if model is not None and taxonomy is not None:
        raise InputError("A model carries its taxonomy, so give `model=` or `taxonomy=`, not both.")
    if measure not in (None, *STAGES):
        raise InputError(f"`measure=` is estimated, awarded or paid, not {measure!r}.")
    language, reading = Messages("spending", language).language, ReadOptions(sheet, encoding)
    named = [*filter(None, [amount, quantity, unit_price, label]), *(column_names(text) or ["text"])]
    source = open_table(data, [CODE, *named], reading)
    totals = totals or (Path(output).with_name(f"{Path(output).stem}-totals.csv") if output else None)
    others = [model, taxonomy, checked]
    with (
        open_page(output, [*source.paths, *input_files(*others)]) as write_page,
        table_output(totals, source, exact=exact, inputs=others, rows=0) as out,
    ):
        label, model, to_classify = _source_of_codes(source, label, model, taxonomy)
        classifier = None if model is None else classifier_of(model)
        tree = classifier.taxonomy if classifier else None if taxonomy is None else Taxonomy.read(taxonomy)
        sample = None if checked is None else read_checked(checked, text, None, reading, labels_will_do=False)
        request = Request(
            source,
            money=money_of(source, amount, quantity, unit_price) or usual_money(source),
            text=source.text_columns(text) if text or to_classify or source.find("text") else (),
            label=label,
            by=column_names(by),
            ids=column_names(ids),
            statuses=column_names(status),
            keep_cancelled=keep_cancelled,
            classifier=classifier if to_classify else None,
            language=language,
            threads=threads,
        )
        spending = Spending(Scan(request, progress or Progress()), tree, sample.labels if sample else None)
        summary, estimates = Summary(spending), estimates_of(spending, sample) if sample else None
        record = provenance(
            "report",
            {"data": origins(source, data), "model": model, "taxonomy": taxonomy, "checked": checked},
            _options(request) | {"measure": measure, "sheet": sheet, "encoding": encoding},
        )
        stage = measure or (request.money.stage if request.money else None)
        page = spending_page(spending, summary, estimates, stage, record)
        write_page(page)
        out.write(table := totals_table(spending, estimates))
    english = Messages("spending")
    cautions = [english(key, **values) for key, values in summary.cautions(english)]
    for caution in cautions:
        _log.info(caution)
    checked_rows = estimates.checked_rows if estimates else 0
    return Report(
        table, summary.to_json() | {"checked_rows": checked_rows, "cautions": cautions, "provenance": record}, page
    )


def _source_of_codes(
    source: Source, label: str | None, model: ModelSource | None, taxonomy: Any
) -> tuple[str | None, ModelSource | None, bool]:
    """The column of labels, the model, and whether the model must code the rows."""
    label = source.column("label", label) if label else None
    if found := CodeColumns.of(source):
        source.say_columns(code=found.code, label=label)
        return label, model, False
    if model is None and taxonomy is not None:
        label = label or source.find("label")
        if not label:
            raise InputError(f"{source.name} has no {CODE}. Give `model=` to code it, or `label=` a column of codes.")
    source.say_columns(label=label)
    if model is None and label:
        return label, None, False
    return label, BUILT_IN if model is None else model, True


def _options(request: Request) -> dict[str, Any]:
    """The options that would repeat the run, with the columns that were taken."""
    money = request.money.options if request.money else {}
    named = {"text": request.text, "label": request.label, "by": request.by, "ids": request.ids}
    return (
        money
        | named
        | {"status": request.statuses, "keep_cancelled": request.keep_cancelled, "language": request.language}
    )
