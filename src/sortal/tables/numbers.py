"""Numbers as people write them: `1.299,99`, `R$ 5`, `(1,200.00)`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.tables.cells import TEXT, decoded, filled, strings_of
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
_MISSING = r"(?i)^(?:-*|—|na|n/a|#n/a|#n/d|n/d|nan|null|none)$"


def numbers_of(source: Source, column: str) -> Floats:
    """A column as floats, with NaN where it is empty. One decimal mark must fit the whole column."""
    batches = (decoded(batch.column(0)) for batch in source.batches([column]))
    kind = source.schema.field(column).type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return np.concatenate([_floats(array) for array in batches])
    readings = [_readings(array) for array in batches]
    point, comma, missing = (np.concatenate(pieces) for pieces in zip(*readings, strict=True))
    not_point, not_comma = np.isnan(point) & ~missing, np.isnan(comma) & ~missing
    if (unreadable := not_point & not_comma).any():
        raise _error(source, column, unreadable, "is not a number. Correct it or leave the cell empty")
    if not_point.any() and not_comma.any():
        rarer = min(not_point, not_comma, key=np.count_nonzero)
        raise _error(source, column, rarer, "has another decimal mark than other rows. Use one mark throughout")
    if not_point.any() or not_comma.any():
        return np.asarray(comma if not_point.any() else point)
    if (ambiguous := (point != comma) & ~missing).any():
        advice = "may have a decimal mark or a thousands mark. Write it with two decimals or with no mark"
        raise _error(source, column, ambiguous, advice)
    return np.asarray(point)


def _floats(array: pa.Array) -> Floats:
    return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _readings(array: pa.Array) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Each cell's value with a decimal point and with a decimal comma, and whether it is empty."""
    encoded = filled(strings_of(array)).dictionary_encode()
    cells, rows = encoded.dictionary, encoded.indices.to_numpy()
    if pc.any(pc.match_substring_regex(cells, r"[^\d.,]")).as_py():
        for pattern, replacement in _TIDYING:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    missing = pc.match_substring_regex(cells, _MISSING).to_numpy(zero_copy_only=False)
    return _read(cells, ".", ",")[rows], _read(cells, ",", ".")[rows], missing[rows]


def _read(cells: pa.Array, decimal: str, thousands: str) -> Floats:
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+)"
    number = rf"^[-+]?(?:{integer}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,2}})?$"
    fitting = pc.if_else(pc.match_substring_regex(cells, number), cells, pa.scalar(None, TEXT))
    return _floats(pc.replace_substring(pc.replace_substring(fitting, thousands, ""), decimal, "."))


def _error(source: Source, column: str, rows: NDArray[np.bool_], problem: str) -> InputError:
    row = remaining = int(rows.argmax())
    for batch in source.batches([column]):
        if remaining < len(batch):
            break
        remaining -= len(batch)
    value = str(batch.column(0)[remaining].as_py())[:60]
    return InputError(f"{source.where(row)}: {value!r} in the column {column!r} {problem}.")
