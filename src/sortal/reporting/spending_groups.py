"""`--by`: rows split by a column's values, or by the year, quarter or month of a date."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.errors import InputError
from sortal.reporting.spending_columns import Column, column_of
from sortal.tables import Source, fold

_PERIODS = {
    **dict.fromkeys(["year", "ano"], "year"),
    **dict.fromkeys(["quarter", "trimestre"], "quarter"),
    **dict.fromkeys(["month", "mes", "period", "periodo"], "month"),
}
_DATES = ("date", "data", "purchase date", "data compra", "data publicacao")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.]\d\d?(?:[ T].*)?)?|(\d\d)\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](?:(\d\d?)[-/.])?(\d{4})(?:[ T,].*)?")


class Grouping(NamedTuple):
    """A column to split by, and the period to which its dates are cut, if any."""

    column: str
    period: str | None = None

    @property
    def name(self) -> str:
        return self.period or self.column

    @classmethod
    def of(cls, source: Source, given: str) -> "Grouping":
        """Read `COLUMN`, `PERIOD` or `COLUMN:PERIOD`."""
        if found := source.find(given):
            return cls(found)
        column, _, period = given.rpartition(":")
        if fold(period) not in _PERIODS:
            return cls(source.column("by", given))
        dates = source.column("by", column) if column else source.first(_DATES)
        if dates is None:
            raise InputError(f"{source.name} has no column called date. Name it, as in --by COLUMN:{period}.")
        return cls(dates, _PERIODS[fold(period)])

    def split(self, source: Source, cells: Column) -> Column:
        """The value of each row."""
        if not self.period:
            return cells
        periods = column_of(pa.array(_periods(source, self, cells), pa.string()))
        return Column(periods.values, periods.of_row[cells.of_row])


def usual_groupings(source: Source) -> list[Grouping]:
    """What a page offers unasked, where the table has the columns that `collect` writes."""
    columns = filter(None, map(source.find, ("buyer", "sphere", "price_registration")))
    dates = source.find("date")
    return [*map(Grouping, columns), *(Grouping(dates, period) for period in ("year", "month") if dates)]


def _periods(source: Source, grouping: Grouping, cells: Column) -> list[str | None]:
    """Whether the day or the month comes first is settled by the whole column."""
    dates = cells.values.to_pylist()
    first, second = ([_period(date, grouping.period, order) if date else None for date in dates] for order in (0, 1))
    faults = [[bool(date) and not cut for date, cut in zip(dates, way, strict=True)] for way in (first, second)]
    if any(faults[0]) != any(faults[1]):
        return second if any(faults[0]) else first
    if first == second and not any(faults[0]):
        return first
    if any(faults[0]):
        at, problem = min(faults, key=sum).index(True), "is not a date like the others"
    else:
        at, problem = int(np.argmax(np.array(first) != np.array(second))), "may have the day or the month first"
    raise InputError(
        f"{source.where(int(cells.first_rows()[at]))}: {dates[at][:60]!r} in the column {grouping.column!r} "
        f"{problem}. Write dates as 2025-03-31."
    )


def _period(date: str, period: str | None, month_at: int) -> str | None:
    if found := _YEAR_FIRST.fullmatch(date):
        year, month = found[1], int(found[2] or found[3])
    elif found := _YEAR_LAST.fullmatch(date):
        year, month = found[3], int(found[1 + month_at] or found[1])
    else:
        return None
    if not 1 <= month <= 12:
        return None
    return {"year": year, "quarter": f"{year}-Q{(month + 2) // 3}"}.get(period or "", f"{year}-{month:02}")
