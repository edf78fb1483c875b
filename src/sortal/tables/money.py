"""The one way to name the money of a row: a column of amounts, or a quantity times a unit price."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.tables.numbers import numbers_of
from sortal.tables.part import BATCH_ROWS
from sortal.tables.roles import meanings
from sortal.tables.source import Source

Floats = NDArray[np.float64]
STAGES = ("awarded", "paid", "estimated")


@dataclass(frozen=True)
class Money:
    """The columns of a table that, multiplied, give each row's money. Made by `money_of` or `usual_money`."""

    source: Source
    columns: Sequence[str]

    @property
    def name(self) -> str:
        """`amount`, or `quantity × unit_price`."""
        return " × ".join(self.columns)

    @property
    def stage(self) -> str | None:
        """Whether the money was awarded, paid or estimated, if its heading says."""
        return next((stage for stage in reversed(STAGES) if stage in meanings(self.columns[-1])), None)

    def read(self) -> Floats:
        """The money of every row, with NaN for none. The rows of a sheet's own totals are not left out."""
        with np.errstate(over="ignore"):
            return np.asarray(np.prod([numbers_of(self.source, column) for column in self.columns], axis=0))

    def batches(self) -> Iterator[Floats]:
        """The same, in pieces."""
        values = self.read()
        return (values[start : start + BATCH_ROWS] for start in range(0, len(values), BATCH_ROWS))


def money_of(
    source: Source, amount: str | None = None, quantity: str | None = None, unit_price: str | None = None
) -> Money | None:
    """The money that a user named, or None if they named none. One of `quantity` and `unit_price` finds the other."""
    if amount and (quantity or unit_price):
        raise InputError("Give either `amount=`, or `quantity=` with `unit_price=`.")
    if amount:
        return _taken(Money(source, [source.column("amount", amount)]))
    if quantity or unit_price:
        return _taken(Money(source, [source.column("quantity", quantity), source.column("unit_price", unit_price)]))
    return None


def usual_money(source: Source) -> Money | None:
    """The money that a table's headings point to: the likeliest total that has a number, or else a product.

    What was awarded comes before what was estimated. One column serves all rows, so estimates never fill in for awards.
    """
    totals = sorted(source.candidates("amount"), key=lambda name: Money(source, [name]).stage != "awarded")
    quantity = source.find("quantity")
    products = [[quantity, price] for price in source.candidates("unit_price") if quantity]
    for columns in [*([name] for name in totals), *products]:
        money = Money(source, columns)
        if any(not np.isnan(values).all() for values in money.batches()):
            return _taken(money)
    return None


def _taken(money: Money) -> Money:
    roles = ("amount",) if len(money.columns) == 1 else ("quantity", "unit_price")
    money.source.say_columns(**dict(zip(roles, money.columns, strict=True)))
    return money
