"""Reads the columns that a comparison of prices needs, from a table of purchases or of reference prices."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.matching import Catalogue
from sortal.matching.catalogue import CODE_COLUMNS
from sortal.pricing import NO_MONTH
from sortal.reporting.spending.dates import readings, without_time
from sortal.reporting.spending.set_aside import StatusColumns
from sortal.tables import ReadOptions, Source, codes_of, fold, numbers_of, open_table, texts_of
from sortal.tables.totals import item_texts

SCHEMA = pa.schema(
    [*((name, pa.large_string()) for name in ("text", "unit", "buyer", "date")), ("price", "f8"), ("quantity", "f8")]
)


def purchase_rows(source: Source, text: list[str], **named: str | None) -> tuple[pa.Table, dict[str, str | None]]:
    """A table of `SCHEMA`, and the column taken for each role. Cancelled rows and a sheet's totals have no price."""
    columns = {role: source.find(role, given) for role, given in named.items()}
    if columns.setdefault("unit_price", None):
        columns["amount"] = None
    source.say_columns(**columns)
    quantities = numbers_of(source, columns["quantity"]) if columns["quantity"] else np.full(source.rows, np.nan)
    if columns["unit_price"]:
        prices = numbers_of(source, columns["unit_price"])
    elif columns["amount"] and columns["quantity"]:
        prices = numbers_of(source, columns["amount"]) / np.where(quantities > 0, quantities, np.nan)
    else:
        raise InputError(
            f"{source.name} has no unit prices. Name them with `unit_price=`, or give `amount=` and `quantity=`."
        )
    statuses, parts, set_aside = StatusColumns(source, ()), [], []
    for batch in source.batches():
        cells = {role: _cells(batch, role, columns[role]) for role in ("unit", "buyer", "date")}
        parts.append(pa.table({"text": item_texts(batch, text)} | cells))
        set_aside.append(statuses.reasons(batch, statuses.cancelled(batch)) != 0)
    table = pa.concat_tables(parts).append_column("price", [np.where(np.concatenate(set_aside), np.nan, prices)])
    return table.append_column("quantity", [quantities]).cast(SCHEMA), columns


def reference_rows(data: Any, catalogue: Catalogue | None, encoding: str | None) -> pa.Table:
    """Reference prices as a table of `SCHEMA`. An item of the catalogue may be named by its code alone."""
    source = open_table(data, ["text", "unit_price"], ReadOptions(encoding=encoding))
    table, price = source.read(), source.first(["unit_price", "reference price", "preco referencia", "amount"])
    text, code = source.find("text"), source.first(CODE_COLUMNS) if catalogue else None
    if not price or not (text or code):
        raise InputError(
            f"The reference prices in {source.name} need a column `price`, and a column `text` or, with a "
            f"`catalogue=`, `code`. Its columns are {', '.join(source.schema.names)}."
        )
    texts = _cells(table, "text", text)
    if catalogue and code:
        codes = codes_of(table.column(code))
        listed = catalogue.texts.take(pc.index_in(codes, catalogue.codes))
        quoting = pc.binary_join_element_wise(pc.if_else(pc.equal(texts, ""), listed, texts), codes, " ")
        texts = pc.if_else(listed.is_valid(), quoting, texts)
    blank, prices = _cells(table, "", None), numbers_of(source, price)
    return pa.table(
        [texts, _cells(table, "unit", source.find("unit")), blank, blank, prices, prices * np.nan], SCHEMA.names
    ).cast(SCHEMA)


def _cells(table: pa.RecordBatch | pa.Table, role: str, column: str | None) -> pa.Array:
    if column is None:
        return pa.repeat("", len(table))
    cells = without_time(table.column(column)).fill_null("") if role == "date" else texts_of(table, [column])
    return cells.cast(pa.string())


def buyer_numbers(buyers: pa.Array) -> Array:
    """A number for each buyer, whatever its case and accents. If no row names one, each row is a buyer of its own."""
    encoded = buyers.dictionary_encode()
    names = [" ".join(fold(name).split()) for name in encoded.dictionary.to_pylist()]
    if not any(names):
        return np.arange(len(buyers))
    return np.asarray(pa.array(names).dictionary_encode().indices.take(encoded.indices))


def month_numbers(dates: pa.Array) -> Array:
    """Each date's month, counted from the year 0."""
    encoded = dates.dictionary_encode()
    months = readings(encoded.dictionary.to_pylist())[0]
    numbers = np.array([12 * month.year + month.month if month else NO_MONTH for month in months], np.int64)
    return np.asarray(numbers[encoded.indices.to_numpy()])
