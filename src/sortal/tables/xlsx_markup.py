"""Arrow columns as the XML of a sheet's cells. Text is stored as text, so no cell can become a formula.

Plain texts and numbers are marked up by Arrow, a column at a time. That is ten times as fast as XlsxWriter, and keeps
the times, durations and decimals that the native writers drop.
"""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from html import escape
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables.cells import TEXT, is_text, literal, strings_of, text_array

# The number formats, in the order of their styles. Style 0 is plain, and the one after these is bold.
FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
BOLD = f' s="{len(FORMATS) + 1}"'
_EXACT_INTEGERS = 10**15
_LONGEST_INTEGER = literal(str(_EXACT_INTEGERS)).cast(pa.float64())
_FIRST_YEAR, _DAY_ZERO = 1900, datetime(1899, 12, 30)
_PHANTOM_DAY = 60  # Sheets count a 29 February 1900.
# The markup of a cell after its reference, around its value.
_TEXT, _NUMBER, _EMPTY = (' t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"), ("><v>", "</v></c>"), "/>"
_UNSAFE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_TO_ENCODE = re.compile(_UNSAFE + "|_(?=x[0-9a-fA-F]{4}_)")


def rows_markup(columns: Sequence[pa.Array], first_row: int) -> pa.Array:
    """The XML of each row, from the columns' `cells_markup`. Rows are numbered from 1."""
    numbers = pa.arange(first_row, first_row + len(columns[0])).cast(TEXT)
    cells = ((f'<c r="{column_letters(at)}', numbers, '"', column) for at, column in enumerate(columns, 1))
    return _joined('<row r="', numbers, '">', *(part for cell in cells for part in cell), "</row>")


def cells_markup(values: pa.Array, stored: Mapping[str, Any]) -> pa.Array:
    """Each cell's XML after its reference. `stored` has the numbers, dates and booleans behind some of the texts."""
    kind = values.type
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return _one_by_one(values.cast(_in_microseconds(kind), safe=False), {})
    if pa.types.is_decimal(kind) or pa.types.is_boolean(kind):
        return _one_by_one(values, {})
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        numbers = values.cast(pa.float64(), safe=False)
        is_plain = pc.is_finite(numbers) if pa.types.is_floating(kind) else pc.less(pc.abs(numbers), _LONGEST_INTEGER)
        markup = _joined(_NUMBER[0], strings_of(values), _NUMBER[1])
    elif stored or not is_text(kind):
        return _one_by_one(strings_of(values), stored)
    else:
        values = strings_of(values)
        is_plain = pc.invert(pc.match_substring_regex(values, f"^$|[&<>]|_x|{_UNSAFE}"))
        markup = _joined(_TEXT[0], values, _TEXT[1])
    if (others := pc.and_kleene(pc.invert(is_plain), values.is_valid())).true_count:
        markup = pc.replace_with_mask(markup, others, _one_by_one(values.filter(others), {}))
    return pc.coalesce(markup, literal(_EMPTY))


def _one_by_one(values: pa.Array, stored: Mapping[str, Any]) -> pa.Array:
    distinct = values.dictionary_encode(null_encoding="encode")
    cells = (_cell(stored.get(value, value)) for value in distinct.dictionary.to_pylist())
    return text_array(cells).take(distinct.indices)


def _cell(value: Any) -> str:
    """A value that a sheet would change, such as an invoice key of over 15 digits or a date before 1900, is text."""
    if value is None or value == "" or value != value:
        return _EMPTY
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v></c>'
    if isinstance(value, float | int | Decimal) and _is_exact(value):
        return str(value).removesuffix(".0").join(_NUMBER)
    if type(value) in FORMATS and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR:
        return f' s="{list(FORMATS).index(type(value)) + 1}"' + repr(_days(value)).removesuffix(".0").join(_NUMBER)
    return _TO_ENCODE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(str(value), quote=False)).join(_TEXT)


def _is_exact(number: float | int | Decimal) -> bool:
    if isinstance(number, float):
        return math.isfinite(number)
    return -_EXACT_INTEGERS < number < _EXACT_INTEGERS and Decimal(f"{number:.15g}") == number


def _days(value: date | time | timedelta) -> float:
    """The number that a sheet keeps for a date, a time or a duration. It has no time zones."""
    if isinstance(value, timedelta):
        return value / timedelta(days=1)
    if isinstance(value, time):
        return _days(datetime.combine(_DAY_ZERO, value, None) - _DAY_ZERO)
    moment = value.replace(tzinfo=None) if isinstance(value, datetime) else datetime.combine(value, time())
    days = _days(moment - _DAY_ZERO)
    return days - (days < _PHANTOM_DAY + 1)


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    """The type whose values Python's datetime module can hold."""
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_duration(kind):
        return pa.duration("us")
    return pa.time64("us") if pa.types.is_time(kind) else kind


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*(literal(p) if isinstance(p, str) else p for p in parts), literal(""))


def column_letters(column: int) -> str:
    """A for 1, and AA for 27."""
    return column_letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column else ""
