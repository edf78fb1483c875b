"""`diff`: what moved between two runs."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from sortal.api.model import ModelSource, classifier_of
from sortal.api.output import input_files
from sortal.core import Progress
from sortal.errors import InputError
from sortal.messages import Messages
from sortal.reporting.codes import CODE, CodeColumns
from sortal.reporting.diff.changes import Changes, Diff
from sortal.reporting.diff.page import diff_page
from sortal.reporting.page import open_page
from sortal.reporting.provenance import origins, provenance
from sortal.reporting.spending.rows import Spending
from sortal.reporting.spending.scan import Request, Scan
from sortal.tables import Columns, ReadOptions, Source, column_names, open_table
from sortal.tables.money import Money, money_of, usual_money
from sortal.taxonomy import Taxonomy

_log = logging.getLogger("sortal")


def diff(
    old: Any,
    new: Any,
    *,
    report: str | Path | None = None,
    amount: str | None = None,
    quantity: str | None = None,
    unit_price: str | None = None,
    ids: Columns = None,
    level: int | None = None,
    model: ModelSource | None = None,
    taxonomy: Any = None,
    label: str | None = None,
    language: str | None = None,
    text: Columns = None,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Diff:
    """The rows and money that went from one category to another, and the rows that are new or gone, as a dict.

    `old` and `new` are coded tables. To compare at a `level`, give the tree as `model` or `taxonomy`.
    `report` names an HTML page to write.
    """
    if model is not None and taxonomy is not None:
        raise InputError("A model carries its taxonomy, so give `model=` or `taxonomy=`, not both.")
    if level is not None and level < 1:
        raise InputError(f"There is no level {level!r}: the top of the tree is level 1.")
    language = Messages("diff", language).language
    named = [CODE, *filter(None, [amount, quantity, unit_price, label]), *(column_names(text) or ["text"])]
    sources = [open_table(data, named, ReadOptions(sheet, encoding)) for data in (old, new)]
    with open_page(report, [*sources[0].paths, *sources[1].paths, *input_files(model, taxonomy)]) as write_page:
        tree = (
            classifier_of(model).taxonomy
            if model is not None
            else None
            if taxonomy is None
            else Taxonomy.read(taxonomy)
        )
        requests = [
            replace(_request(source, text, label), money=money, ids=column_names(ids), language=language)
            for source, money in zip(sources, _money(sources, amount, quantity, unit_price), strict=True)
        ]
        before, after = (Spending(Scan(request, progress or Progress()), tree) for request in requests)
        if level and not (before.tree and after.tree):
            raise InputError("`level=` needs the tree of the codes. Give it with `model=` or `taxonomy=`.")
        found = Changes(before, after, level).to_json()
        if report:
            inputs = {
                "old": origins(sources[0], old),
                "new": origins(sources[1], new),
                "model": model,
                "taxonomy": taxonomy,
            }
            options = {"ids": column_names(ids), "level": level, "label": label, "text": after.request.text}
            record = provenance("diff", inputs, (after.money.options if after.money else {}) | options)
            write_page(diff_page(found, record, language))
    say = Messages("diff")
    _log.info(say("matched_by", columns=", ".join(found["matched_by"])))
    if found["added"]["rows"] and found["gone"]["rows"] and not (found["moved"]["rows"] or found["unchanged"]["rows"]):
        _log.warning(say("nothing_shared"))
    if report:
        _log.info(f"Wrote the report {report}.")
    return found


def _request(source: Source, text: Columns, label: str | None) -> Request:
    has_results = CodeColumns.of(source)
    label = source.column("label", label) if label else None if has_results else source.find("label")
    if not (has_results or label):
        raise InputError(f"{source.name} has no {CODE}. Classify it first, or name its column of codes with `label=`.")
    columns = source.text_columns(text) if text or source.find("text") else []
    return Request(source, text=columns, label=label, by=None)


def _money(
    sources: list[Source], amount: str | None, quantity: str | None, unit_price: str | None
) -> list[Money | None]:
    """The same money in both tables: what was named, or else the new table's usual columns, if the old has them."""
    named = {"amount": amount, "quantity": quantity, "unit_price": unit_price}
    if not any(named.values()):
        usual = usual_money(sources[1])
        if usual and all(map(sources[0].find, usual.columns)):
            named = usual.options
        elif usual:
            _log.warning(f"{sources[0].name} has no {usual.name!r}, so only rows are compared, and not money.")
    return [money_of(source, **named) for source in sources]
