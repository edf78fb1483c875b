"""Numbers as people write them: `1.299,99`, `R$ 5`, `(1,200.00)`."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.tables.cells import decoded, filled, floats_of, literal, strings_of
from sortal.tables.names import fold
from sortal.tables.source import Source

Floats = NDArray[np.float64]

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|BRL|USD|EUR|GBP)"
_TIDYING = [
    (r"^'|^[\s\pZ]+|[\s\pZ]+$", ""),
    (rf"[\s\pZ]*{_CURRENCY}[\s\pZ]*", ""),
    (r"^\((.+)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    (r"^[-−–][\s\pZ]*", "-"),
    (r"(\d)[\pZ'’](\d\d\d)", r"\1\2"),
    (r"(\d)[\pZ'’](\d\d\d)", r"\1\2"),
]
_TOTAL = r"(grand |valor |sub)?(total|totais|totals|soma|sum)\b"
_NOT_A_NUMBER = "is not a number. Correct it or leave the cell empty"
_MISSING = r"(?i)^(?:-*|—|na|n/a|#n/a|#n/d|n/d|nan|null|none)$"


def numbers_of(source: Source, column: str) -> Floats:
    """A column as floats, with NaN where it is empty. In each file, one decimal mark must fit the whole column.

    A total under a file's rows counts as empty, or every sum would be doubled.
    """
    arrays = (decoded(batch.column(0)) for batch in source.batches([column]))
    kind = source.schema.field(column).type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = np.concatenate([floats_of(array) for array in arrays])
    else:
        readings = [np.concatenate(pieces) for pieces in zip(*map(_readings, arrays), strict=True)]
        values = np.concatenate([_settled(source, column, span, readings) for span in source.spans()])
    if (infinite := np.isinf(values)).any():
        raise _error(source, column, int(infinite.argmax()), _NOT_A_NUMBER)
    for span in source.spans():
        if _ends_in_total(source, values[span], span.stop - 1):
            values[span.stop - 1] = np.nan
    return values


def _settled(source: Source, column: str, span: slice, readings: list[Any]) -> Floats:
    """The one reading that fits all of a file's cells."""
    point, comma, missing = (reading[span] for reading in readings)
    not_point, not_comma = np.isnan(point) & ~missing, np.isnan(comma) & ~missing
    if (not_point & not_comma).any():
        rows, problem = not_point & not_comma, _NOT_A_NUMBER
    elif not_point.any() and not_comma.any():
        rows = min(not_point, not_comma, key=np.count_nonzero)
        problem = "has another decimal mark than other rows. Use one mark throughout"
    elif not_point.any() or not_comma.any():
        return np.asarray(comma if not_point.any() else point)
    else:
        rows = (point != comma) & ~missing
        problem = "may have a decimal mark or a thousands mark. Write it with two or four decimals, or with no mark"
    if rows.any():
        raise _error(source, column, span.start + int(rows.argmax()), problem)
    return np.asarray(point)


def _ends_in_total(source: Source, values: Floats, last: int) -> bool:
    if len(values) < 2 or not np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-6, atol=0.01):
        return False
    own = (cell for name, cell in _row(source, last).items() if not name.startswith("sortal_"))
    cells = [fold(cell) for cell in own if isinstance(cell, str) and cell.strip()]
    words = [cell for cell in cells if re.search(r"[a-z]{2}", cell)]
    return bool(words) and all(re.match(_TOTAL, cell) for cell in words)


def _readings(array: pa.Array) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Each cell's value with a decimal point and with a decimal comma, and whether it is empty."""
    encoded = filled(strings_of(array)).dictionary_encode()
    cells, rows = encoded.dictionary, floats_of(encoded.indices).astype(np.intp)
    if pc.any(pc.match_substring_regex(cells, r"[^\d.,]")).as_py():
        for pattern, replacement in _TIDYING:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    missing = floats_of(pc.match_substring_regex(cells, _MISSING)) > 0
    return _read(cells, ".", ",")[rows], _read(cells, ",", ".")[rows], missing[rows]


def _read(cells: pa.Array, decimal: str, thousands: str) -> Floats:
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+)"
    number = rf"^[-+]?(?:{integer}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,2}})?$"
    fitting = pc.if_else(pc.match_substring_regex(cells, number), cells, literal(None))
    return floats_of(pc.replace_substring(pc.replace_substring(fitting, thousands, ""), decimal, "."))


def _row(source: Source, row: int) -> dict[str, Any]:
    for batch in source.batches():
        if row < len(batch):
            break
        row -= len(batch)
    return dict(batch.slice(row, 1).to_pylist()[0])


def _error(source: Source, column: str, row: int, problem: str) -> InputError:
    value = str(_row(source, row)[column])[:60]
    return InputError(f"{source.where(row)}: {value!r} in the column {column!r} {problem}.")
