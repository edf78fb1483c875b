"""The year and month of dates as people and spreadsheets write them, in Portuguese or English."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables import codes_of, fold

_MONTHS = {
    name: number
    for number, names in enumerate(
        (
            *("jan janeiro january", "fev feb fevereiro february", "mar marco march", "abr apr abril april"),
            *("mai may maio", "jun junho june", "jul julho july", "ago aug agosto august"),
            *("set sep sept setembro september", "out oct outubro october", "nov novembro november"),
            "dez dec dezembro december",
        ),
        1,
    )
    for name in names.split()
}
_TIME = r"(?i)(?:[ ,T-]+|,? (?:[aà]s|at) )\d\d?[:h]\d\d.*$|(\d{5})[.,]\d+$"
_YEAR_FIRST = re.compile(r"((?:19|20)\d\d)(?:[-/. ](\d\d?)(?:[-/. ]\d\d?)?|(\d\d)(?:\d\d)?)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ](\d\d?)[-/. ](\d{4}|\d\d)")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_SERIALS, _SERIAL_ZERO = range(20_000, 80_000), date(1899, 12, 30)  # A spreadsheet's day numbers, from 1954 to 2118.


class Month(NamedTuple):
    year: int
    month: int

    def period(self, kind: str) -> str:
        """`2025`, `2025-Q1` or `2025-03`."""
        parts = {"year": "", "quarter": f"-Q{(self.month + 2) // 3}", "month": f"-{self.month:02}"}
        return f"{self.year}{parts[kind]}"


def without_time(dates: pa.Array) -> pa.Array:
    """Dates as text, less any time of day, so that a column has few distinct values."""
    encoded = (dates if pa.types.is_temporal(dates.type) else codes_of(dates)).dictionary_encode()
    return pc.replace_substring_regex(codes_of(encoded.dictionary), _TIME, r"\1").take(encoded.indices)


def readings(dates: Sequence[str | None]) -> list[list[Month | None]]:
    """The months of a column's dates, with the day before the month or after it, whichever reads more, or both."""
    both = [[month_of(text, day_first) if text else None for text in dates] for day_first in (True, False)]
    fewest = min(reading.count(None) for reading in both)
    return [reading for reading in both if reading.count(None) == fewest]


def month_of(text: str, day_first: bool) -> Month | None:
    """The month of one date, or None if it is no date."""
    if text.isdecimal() and len(text) == 5:
        day = _SERIAL_ZERO + timedelta(int(text))
        return Month(day.year, day.month) if int(text) in _SERIALS else None
    if found := _YEAR_FIRST.fullmatch(text):
        return _month(found[1], int(found[2] or found[3]))
    if found := _YEAR_LAST.fullmatch(text):
        return _month(found[3], int(found[2 if day_first else 1]))
    if found := _MONTH_AND_YEAR.fullmatch(text):
        return _month(found[2], int(found[1]))
    months = [_MONTHS[word] for word in re.findall(r"[a-z]+", fold(text)) if word in _MONTHS]
    numbers = re.findall(r"[0-9]+", text)
    if len(months) != 1 or len(numbers) not in (1, 2):
        return None
    return _month(numbers[0] if len(numbers[0]) == 4 else numbers[-1], months[0])


def _month(year: str, month: int) -> Month | None:
    if len(year) not in (2, 4) or not 1 <= month <= 12:
        return None
    return Month(int(year) + (0 if len(year) == 4 else 2000 if int(year) < 69 else 1900), month)
