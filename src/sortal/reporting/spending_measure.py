"""What is added up: a column, or quantity times unit price, as whole units so that every sum is exact."""

import re
from typing import NamedTuple

import numpy as np

from sortal.errors import InputError
from sortal.reporting.spending_columns import Array
from sortal.tables import Source, numbers_of
from sortal.tables.names import key

KINDS = {"estimated": r"estima|orcad|referenc", "awarded": r"award|homolog|adjudic", "paid": r"\bpaid\b|\bpago"}
_TOTALS = ("awarded_value", "valor total homologado", "estimated_value", "valor total estimado", "amount")
_PRICES = ("unit price", "estimated unit price", "valor unitario", "preco unitario", "valor unitario estimado")
# For each number of decimals, finest first, the largest sum of units that floats or integers hold exactly.
_ROOM = {6: 2**52, 4: 2**62, 2: 2**62, 0: 2**62}
_LARGEST_UNITS = 2**52


class Measure(NamedTuple):
    """`columns` is empty where only rows are counted. A missing amount has no units."""

    columns: list[str]
    kind: str | None
    units: Array
    missing: Array
    scale: int

    @property
    def name(self) -> str:
        return " × ".join(self.columns)

    @property
    def is_unit_price(self) -> bool:
        return len(self.columns) == 1 and bool(re.search(r"\bunit", key(self.name)))


def read_measure(
    source: Source, amount: str | None, quantity: str | None, unit_price: str | None, kind: str | None
) -> Measure:
    """The amounts that were asked for, or else those that the columns' names point to."""
    if kind is not None and kind not in KINDS:
        raise InputError(f"--measure is estimated, awarded or paid, not {kind!r}.")
    columns, values = _asked(source, amount, quantity, unit_price) or _usual(source)
    named = key(columns[-1]) if columns else ""
    kind = kind or next((kind for kind, pattern in KINDS.items() if re.search(pattern, named)), None)
    missing = np.isnan(values)
    values = np.where(missing, 0, values)
    scale = _scale(source, np.abs(values))
    return Measure(columns, kind, np.rint(values * scale).astype(np.int64), missing & bool(columns), scale)


def _asked(
    source: Source, amount: str | None, quantity: str | None, unit_price: str | None
) -> tuple[list[str], Array] | None:
    if amount and (quantity or unit_price):
        raise InputError("Give either --amount, or --quantity with --unit-price.")
    if amount:
        return _product(source, [source.column("amount", amount)])
    if not (quantity or unit_price):
        return None
    price = source.column("unit-price", unit_price) if unit_price else source.first(_PRICES)
    if price is None:
        raise InputError("--quantity needs a price to multiply. Name its column with --unit-price.")
    return _product(source, [source.column("quantity", quantity), price])


def _usual(source: Source) -> tuple[list[str], Array]:
    """One measure for all rows: estimates never fill the gaps among awards."""
    choices = [[name] for name in _TOTALS] + [["quantity", price] for price in _PRICES]
    for names in choices:
        if all(map(source.find, names)):
            columns, values = _product(source, [source.column(name) for name in names])
            if not np.isnan(values).all():
                return columns, values
    return [], np.zeros(source.rows)


def _product(source: Source, columns: list[str]) -> tuple[list[str], Array]:
    with np.errstate(over="ignore"):
        return columns, np.prod([numbers_of(source, column) for column in columns], axis=0)


def _scale(source: Source, sizes: Array) -> int:
    for decimals, room in _ROOM.items():
        scale: int = 10**decimals
        if sizes.max(initial=0) < _LARGEST_UNITS / scale and sizes.sum() < room / scale:
            return scale
    row = int(sizes.argmax())
    raise InputError(
        f"{source.where(row)}: the amount {sizes[row]:.3g} is too large to add up exactly. "
        "Correct it, or check that the column holds money and not an id."
    )
