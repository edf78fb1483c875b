"""`prices`: every row's price per base unit, beside what others paid for the same product."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.api.matching import catalogue_of
from sortal.api.output import Output, input_files, table_output
from sortal.core import Progress
from sortal.errors import InputError
from sortal.matching import Catalogue
from sortal.messages import Messages
from sortal.pricing import MIN_COMPARABLES, PriceComparison, Purchases, find_products, read_packs
from sortal.reporting.page import open_page
from sortal.reporting.prices.page import PriceFindings
from sortal.reporting.prices.rows import buyer_numbers, month_numbers, purchase_rows, reference_rows
from sortal.reporting.provenance import provenance
from sortal.tables import Columns, ReadOptions, open_texts, with_columns


def prices(
    data: Any,
    catalogue: Any = None,
    *,
    output: Output = None,
    report: str | Path | None = None,
    reference: Any = None,
    window: int | None = None,
    min_comparables: int = MIN_COMPARABLES,
    text: Columns = None,
    unit: str | None = None,
    unit_price: str | None = None,
    quantity: str | None = None,
    amount: str | None = None,
    buyer: str | None = None,
    date: str | None = None,
    catalogue_text: Columns = None,
    catalogue_code: str | None = None,
    language: str | None = None,
    threads: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Any:
    """The table with the columns of `match`, and each row's base price, usual price and status.

    `report` names a page to write. `window` compares a row only with those so many months before and after it.
    `reference` is a table of prices that take the place of the usual ones.
    """
    if min_comparables < 1 or (window is not None and window < 0):
        raise InputError("`min_comparables=` must be 1 or more, and `window=` a number of months from 0 up.")
    if amount and unit_price:
        raise InputError("Give either `unit_price=`, or `amount=` with `quantity=`.")
    language, progress = Messages("prices", language).language, progress or Progress()
    source, columns = open_texts(data, text, ReadOptions(sheet, encoding))
    with (
        open_page(report, [*source.paths, *input_files(catalogue, reference)]) as write_page,
        table_output(output, source, exact=exact, inputs=[catalogue, reference]) as out,
    ):
        named = {"unit": unit, "quantity": quantity, "amount": amount, "buyer": buyer, "date": date}
        table, taken = purchase_rows(source, columns, **named, **({} if amount else {"unit_price": unit_price}))
        if window is not None:
            source.column("date", date)
        items = catalogue_of(catalogue, catalogue_text, catalogue_code, encoding, threads, progress)
        own_rows = len(table)
        if reference is not None:
            table = pa.concat_tables([table, reference_rows(reference, items, encoding)])
        comparison = PriceComparison(_purchases(table, own_rows, items, threads, progress), window, min_comparables)
        start = 0
        for batch in source.batches():
            out.write(with_columns(batch, comparison.columns(slice(start, start + len(batch)))))
            start += len(batch)
        findings = PriceFindings(table, comparison)
        if report:
            options = {"text": columns, **taken, "min_comparables": min_comparables, "language": language}
            options |= {"window": None if window is None else str(window), "sheet": sheet, "encoding": encoding}
            inputs = {"data": source.paths, "catalogue": catalogue, "reference": reference}
            write_page(findings.page(language, bool(taken["buyer"]), provenance("prices", inputs, options)))
    return out.result(findings.summary())


def _purchases(
    table: pa.Table, own_rows: int, catalogue: Catalogue | None, threads: int | None, progress: Progress
) -> Purchases:
    texts, units, buyers, dates = (table[name].combine_chunks() for name in ("text", "unit", "buyer", "date"))
    packs = read_packs(texts, units)
    return Purchases(
        find_products(texts, packs.products, catalogue, threads, progress),
        packs,
        table["price"].to_numpy(),
        buyer_numbers(buyers),
        month_numbers(dates),
        references=np.arange(len(table)) >= own_rows,
    )
