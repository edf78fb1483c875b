"""Splits: rows grouped by a column's values, or by the year, quarter or month of a date."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.errors import InputError
from sortal.reporting.spending.dates import readings
from sortal.tables import Source, fold

_PERIODS = {
    **dict.fromkeys(["year", "ano"], "year"),
    **dict.fromkeys(["quarter", "trimestre"], "quarter"),
    **dict.fromkeys(["month", "mes", "period", "periodo"], "month"),
}


class Split(NamedTuple):
    """A column to split by, and the period to which its dates are cut, if any."""

    column: str
    period: str | None = None

    @property
    def name(self) -> str:
        return self.period or self.column

    @classmethod
    def of(cls, source: Source, given: str) -> "Split":
        """Read `COLUMN`, `PERIOD` or `COLUMN:PERIOD`."""
        if found := source.find(given):
            return cls(found)
        column, _, period = given.rpartition(":")
        if fold(period) not in _PERIODS:
            return cls(source.column("by", given))
        dates = source.column("by", column) if column else source.find("date")
        if dates is None:
            raise InputError(f'{source.name} has no column called date. Name it, as in `by="COLUMN:{period}"`.')
        source.say_columns(date=dates)
        return cls(dates, _PERIODS[fold(period)])


class Groups(NamedTuple):
    """The groups of a split, and the group of each distinct cell of its column."""

    split: Split
    values: list[str | None]  # In order, with None last for the rows that have no value.
    of_cell: Array
    unreadable: Array  # Which of the cells hold something that is no date.

    @property
    def is_time(self) -> bool:
        """Whether the groups are periods, which are shown in order and in full."""
        numbered = all(value is None or value[0].isdigit() for value in self.values)
        return bool(self.split.period) or (fold(self.split.column) in _PERIODS and numbered)


class UnreadableDates(InputError):
    """A column whose dates cannot be cut into periods. `problem` is a key of the message catalogue."""

    def __init__(self, source: Source, split: Split, example: str, problem: str) -> None:
        cause = "is not a date" if problem == "no_dates" else "may have the day or the month first"
        where = f"{source.name}: {example[:60]!r} in the column {split.column!r}"
        super().__init__(f"{where} {cause}. Write dates as 2025-03-31.")
        self.split, self.example, self.problem = split, example[:60], problem


def usual_splits(source: Source) -> list[Split]:
    """What a page offers unasked, where the table has such columns."""
    columns = filter(None, map(source.find, ("buyer", "sphere", "price_registration")))
    dates = source.find("date")
    return [*map(Split, columns), *(Split(dates, period) for period in ("year", "month") if dates)]


def groups_of(source: Source, split: Split, distinct: pa.Array) -> Groups:
    """The groups that the distinct cells of a split's column fall into."""
    cells = distinct.to_pylist()
    values = _periods(source, split, cells) if split.period else cells
    ordered = sorted(set(values), key=lambda value: (value is None, _with_padded_numbers(value or ""), value))
    numbers = {value: number for number, value in enumerate(ordered)}
    unreadable = np.array([bool(cell and not value) for cell, value in zip(cells, values, strict=True)])
    return Groups(split, ordered, np.array([numbers[value] for value in values], np.int32), unreadable)


def _periods(source: Source, split: Split, cells: list[str | None]) -> list[str | None]:
    period = str(split.period)
    periods, *others = ([month and month.period(period) for month in reading] for reading in readings(cells))
    if period == "year":
        periods = [
            cell if re.fullmatch(r"(19|20)\d\d", cell or "") else cut for cell, cut in zip(cells, periods, strict=True)
        ]
    elif others and others[0] != periods:
        example = next(cell for cell, one, other in zip(cells, periods, others[0], strict=True) if one != other)
        raise UnreadableDates(source, split, str(example), "ambiguous_dates")
    if any(cells) and not any(periods):
        raise UnreadableDates(source, split, next(filter(None, cells)), "no_dates")
    return periods


def _with_padded_numbers(value: str) -> str:
    """So that month 2 sorts before month 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), value)
