"""Numbers as people write them (`1.299,99`, `R$ 5`, `(1,200.00)`), and which decimal mark a file uses."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.tables.cells import filled, floats_of, is_text, literal, mask_of, number_strings, strings_of
from sortal.tables.part import Part
from sortal.tables.roles import NUMBER_ROLES, has_role, names_a_code

Floats = NDArray[np.float64]

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|BRL|USD|EUR|GBP)"
_TIDYING = [
    (r"^'|^[\s\pZ\x00]+|[\s\pZ\x00]+$", ""),
    (rf"[\s\pZ]*{_CURRENCY}[\s\pZ]*", ""),
    (r"^\((.+)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    (r"^[-−–][\s\pZ]*", "-"),
    (r"(\d)[\pZ'’](\d\d\d)", r"\1\2"),
    (r"(\d)[\pZ'’](\d\d\d)", r"\1\2"),  # Again, for the groups that overlap a match.
]
_MISSING = r"(?i)^(?:[-=_]*|—|\(\)|na|n/a|#n/a|#n/d|n/d|nan|null|none)$"
_SAMPLE_ROWS = 1000


class Readings(NamedTuple):
    """Each cell's value if the decimal mark is a point, and if it is a comma. NaN where that makes no number."""

    point: Floats
    comma: Floats
    missing: NDArray[np.bool_]

    @property
    def only_point(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.point) & np.isnan(self.comma)

    @property
    def only_comma(self) -> NDArray[np.bool_]:
        return np.isnan(self.point) & ~np.isnan(self.comma)

    @property
    def not_numbers(self) -> NDArray[np.bool_]:
        return np.isnan(self.point) & np.isnan(self.comma) & ~self.missing

    @property
    def commonest_mark(self) -> str | None:
        """The decimal mark that more cells show, if any shows one."""
        point, comma = self.only_point.sum(), self.only_comma.sum()
        return "," if comma > point else "." if point else None

    @property
    def agreed_mark(self) -> str | None:
        """The decimal mark, if no cell shows the other and most cells are numbers."""
        disagree = self.only_point.any() and self.only_comma.any()
        return None if disagree or 2 * self.not_numbers.sum() > (~self.missing).sum() else self.commonest_mark


def readings_of(array: Any, stored: Mapping[str, Any] | None = None) -> Readings:
    """Both readings of a column of text. `stored` has the values of cells that a sheet holds as numbers."""
    encoded = filled(strings_of(array)).dictionary_encode()
    cells, rows = encoded.dictionary, floats_of(encoded.indices).astype(np.intp)
    if pc.any(pc.match_substring_regex(cells, r"[^\d.,]")).as_py():
        for pattern, replacement in _TIDYING:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    point, comma = _read(cells, ".", ","), _read(cells, ",", ".")
    if stored:
        values = map(stored.get, encoded.dictionary.to_pylist())
        known = np.array([value if type(value) in (int, float) else np.nan for value in values])
        point, comma = (np.where(np.isnan(known), reading, known) for reading in (point, comma))
    return Readings(point[rows], comma[rows], floats_of(pc.match_substring_regex(cells, _MISSING))[rows] > 0)


def decimal_marks(part: Part) -> dict[str, str]:
    """The decimal mark of each text column of a file: the one that it shows, or else the one that the others show.

    Amounts, prices and quantities are asked first. Codes such as 1704.90 and Sortal's own columns show nothing.
    """
    texts = [field.name for field in part.schema if is_text(field.type) and not field.name.startswith("sortal_")]
    measures = [name for name in texts if has_role(name, *NUMBER_ROLES)]
    others = [name for name in texts if name not in measures and not names_a_code(name)]
    shown: dict[str, str] = {}
    for table in part.tables(measures) if measures else ():
        if shown := _marks_shown(part, table, measures):
            break
    if not shown and others and (table := next(part.tables(others), None)):
        shown = _marks_shown(part, table.slice(0, _SAMPLE_ROWS), others)
    marks = set(shown.values())
    return dict.fromkeys(texts, marks.pop()) if len(marks) == 1 else shown


def with_marks_swapped(array: Any) -> pa.Array:
    """`1,299.99` as `1.299,99`, and the reverse. A cell that is no number stays as it is."""
    cells = swapped = strings_of(array)
    for old, new in ((".", "\n"), (",", "."), ("\n", ",")):
        swapped = pc.replace_substring(swapped, old, new)
    return pc.if_else(mask_of(readings_of(cells).not_numbers), cells, swapped)


def _marks_shown(part: Part, table: pa.Table, columns: list[str]) -> dict[str, str]:
    marks = {name: readings_of(table.column(name), part.stored_values.get(name)).agreed_mark for name in columns}
    return {name: mark for name, mark in marks.items() if mark}


def _read(cells: pa.Array, decimal: str, thousands: str) -> Floats:
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+)"
    number = rf"^[-+]?(?:{integer}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,2}})?$"
    fitting = pc.if_else(pc.match_substring_regex(cells, number), cells, literal(None))
    return floats_of(pc.replace_substring(pc.replace_substring(fitting, thousands, ""), decimal, "."))


class SharedMarks:
    """Gives a text column one decimal mark where several files join in it, so that its numbers read back the same."""

    def __init__(self, parts: Sequence[Part], renames: list[dict[str, str]]) -> None:
        self._own_names = [
            (part, {shared: own for own, shared in r.items()}) for part, r in zip(parts, renames, strict=True)
        ]
        self._marks: dict[Part, dict[str, str]] = {}

    def rewritten(self, part: Part, own: str, shared: str, array: Any) -> Any:
        """A file's cells for the column `shared`, which is text in the whole table and called `own` in the file."""
        if (pa.types.is_floating(array.type) or pa.types.is_decimal(array.type)) and not names_a_code(own):
            return number_strings(array, self._shared_mark(shared))
        if is_text(array.type) and has_role(own, *NUMBER_ROLES):
            mark = self._mark(part, own)
            return with_marks_swapped(array) if mark and mark != self._shared_mark(shared) else array
        return array

    def _shared_mark(self, shared: str) -> str:
        """That of the first file that shows one."""
        marks = (self._mark(part, names[shared]) for part, names in self._own_names if shared in names)
        return next(filter(None, marks), ".")

    def _mark(self, part: Part, own: str) -> str | None:
        """Where no cell shows the mark and the files have different delimiters, the delimiter tells it."""
        if part not in self._marks:
            self._marks[part] = decimal_marks(part)
        delimiters = {other.dialect and other.dialect.delimiter for other, _ in self._own_names}
        return self._marks[part].get(own) or (part.dialect.decimal if part.dialect and len(delimiters) > 1 else None)
