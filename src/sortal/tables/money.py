"""The one way to name the money of a row: a column of amounts, or a quantity times a unit price."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.tables.names import key
from sortal.tables.numbers import number_batches
from sortal.tables.roles import meanings
from sortal.tables.source import Source

Floats = NDArray[np.float64]
Piece = TypeVar("Piece", bound=Sized)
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

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that name this money."""
        keywords = ("amount",) if len(self.columns) == 1 else ("quantity", "unit_price")
        return dict(zip(keywords, self.columns, strict=True))

    def read(self) -> Floats:
        """The money of every row, with NaN for none. The rows of a sheet's own totals are not left out."""
        return np.concatenate([np.empty(0), *self.batches()])

    def batches(self) -> Iterator[Floats]:
        """The same in pieces, which need not be as long as the table's batches."""
        first, *other = (number_batches(self.source, column) for column in self.columns)
        for values, factors in aligned(first, other[0] if other else None):
            with np.errstate(over="ignore"):
                product = values * factors if other else values
            yield product


class NumberStream:
    """Numbers that come in arrays of any length, to be taken in other lengths. With no arrays, they are NaN."""

    def __init__(self, arrays: Iterator[Floats] | None) -> None:
        self._arrays, self._waiting = arrays, np.empty(0)

    def take(self, count: int) -> Floats:
        while len(self._waiting) < count:
            self._waiting = np.append(self._waiting, next(self._arrays) if self._arrays else np.full(count, np.nan))
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        return taken


def aligned(pieces: Iterable[Piece], numbers: Iterator[Floats] | None) -> Iterator[tuple[Piece, Floats]]:
    """Each piece, such as a batch, with as many numbers from a stream that is cut otherwise. With no stream, NaN."""
    stream = NumberStream(numbers)
    for piece in pieces:
        yield piece, stream.take(len(piece))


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
    """`likeliest_money`, and the log says which columns it took."""
    money = likeliest_money(source)
    return money and _taken(money)


def likeliest_money(source: Source) -> Money | None:
    """The money that a table's headings point to: the likeliest total that has a number, or else a product.

    What was awarded comes before what was estimated. One column serves all rows, so estimates never fill in for awards.
    """
    totals, quantity = source.candidates("amount"), source.find("quantity")
    if quantity and any("total" in meanings(name) for name in totals):  # Then a bare `Valor` is the price of one.
        totals.sort(key=lambda name: key(name) in ("valor", "value"))
    totals.sort(key=lambda name: Money(source, [name]).stage != "awarded")
    products = [[quantity, price] for price in source.candidates("unit_price") if quantity]
    for columns in [*([name] for name in totals), *products]:
        money = Money(source, columns)
        if any(not np.isnan(values).all() for values in money.batches()):
            return money
    return None


def _taken(money: Money) -> Money:
    money.source.say_columns(**money.options)
    return money
