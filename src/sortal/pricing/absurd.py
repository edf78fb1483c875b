"""A quick check of a few rows for a price that cannot be right, such as a sack of lime at 38,000.

Such a row often has no comparables, so it is set against all rows that begin with the same words.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.tables import number_batches, texts_of
from sortal.tables.money import Money, NumberStream

_LOT = r"^\PL*(?:(?:lote|lot|item|cota|principal|reservada|exclusiva)\PL+)*"  # As in "Cota principal 3 - ".
_NAME = _LOT + r"(?P<first>\pL+)(?:\PL+(?:(?:de|do|da|em|para|of|for)\PL+)?(?P<second>\pL+))?"
_TIMES_MEDIAN, _TIMES_DEAREST, _LEAST_ROWS = 100, 10, 4
_MOST_KEPT = 1_000_000


class AbsurdPrice(NamedTuple):
    row: int
    price: float  # Of one unit.
    median: float  # Of the rows with the same first word.


def absurd_prices(money: Money, text: Sequence[str], texts: dict[int, str]) -> Iterator[AbsurdPrice]:
    """Those of some rows, given with their texts, whose unit price is absurd. A lump sum for one thing never is.

    Absurd is 100 times the median of the rows with the same first word, and also 10 times what nine in ten of the
    rows with the same first two words cost.
    """
    quantity = money.columns[0] if len(money.columns) == 2 else money.source.find("quantity")
    names = _names(pa.array(list(texts.values()), pa.string())).to_pylist()
    if quantity in (None, money.columns[-1]) or not any(names):
        return
    try:
        others = _rows_that_begin(money, text, str(quantity), {name["first"] for name in names if name}, list(texts))
    except InputError:  # Quantities that nobody asked for need not be readable.
        return
    for own in others.filter(pc.field("row").isin(list(texts)) & (pc.field("quantity") > 1)).to_pylist():
        family = others.filter((pc.field("first") == own["first"]) & (pc.field("price") != own["price"]))
        alike = family.filter(pc.field("second") == own["second"])["price"].to_numpy()
        if len(family) >= _LEAST_ROWS and len(alike):
            median = float(np.median(family["price"].to_numpy()))
            if own["price"] >= max(_TIMES_MEDIAN * median, _TIMES_DEAREST * np.quantile(alike, 0.9)):
                yield AbsurdPrice(own["row"], own["price"], median)


def _names(texts: pa.Array) -> pa.StructArray:
    return pc.extract_regex(pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, 80).cast(pa.string())), _NAME)


def _purchases(money: Money, text: Sequence[str], quantity: str) -> Iterator[tuple[pa.RecordBatch, Array, Array]]:
    """Each batch of texts, with its amounts and quantities."""
    amounts, quantities = NumberStream(money.batches()), NumberStream(number_batches(money.source, quantity))
    return ((batch, amounts.take(len(batch)), quantities.take(len(batch))) for batch in money.source.batches(text))


def _rows_that_begin(money: Money, text: Sequence[str], quantity: str, words: set[str], wanted: list[int]) -> pa.Table:
    """The rows that begin with one of some words: all that are `wanted`, and the first million others."""
    pattern, start, kept = rf"(?i){_LOT}({'|'.join(sorted(words))})(\PL|$)", 0, 0
    parts: list[pa.Table] = []
    for batch, paid, bought in _purchases(money, text, quantity):
        rows, start = np.arange(start, start + len(batch)), start + len(batch)
        usable = (paid > 0) & (bought > 0) & (kept < _MOST_KEPT or np.isin(rows, wanted))
        if usable.any() or not parts:
            texts = texts_of(batch, text)
            chosen = usable & np.asarray(pc.match_substring_regex(texts, pattern))
            first, second = _names(texts.filter(chosen)).flatten()
            numbers = {"row": rows[chosen], "quantity": bought[chosen], "price": paid[chosen] / bought[chosen]}
            parts.append(pa.table({"first": first, "second": second} | numbers))
            kept += len(first)
    return pa.concat_tables(parts)
