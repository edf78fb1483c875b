"""The fields that are read from a reply or a bulk file. No other is kept. If one changes, the error names it."""

import html
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sortal.collecting.client import CollectError
from sortal.collecting.privacy import without_persons

_TAGS = r"(?i)</?(?:p|br|div|span|li|ul|ol|strong|font|table|tbody|tr|td)\b[^<>]*>"
_INLINE_TAGS = r"(?i)</?(?:i|b|u|em|sup|sub)>"
_NULL = pa.scalar(None, pa.string())


def plain_text(cells: pa.Array) -> pa.Array:
    """Single spaces, and null for an empty cell."""
    cells = pc.utf8_trim(pc.replace_substring_regex(cells, r"[\s\pZ\p{Cc}]{2,}|[\p{Cc}\x{a0}]", " "), " ")
    return pc.if_else(pc.equal(cells, ""), _NULL, cells)


def without_markup(cells: pa.Array) -> pa.Array:
    """Words without HTML tags or entities."""
    cells = pc.replace_substring_regex(pc.replace_substring_regex(cells, _INLINE_TAGS, ""), _TAGS, " ")
    escaped = pc.match_substring_regex(cells, r"&#?\w+;").fill_null(False)
    plain = pa.array(map(html.unescape, cells.filter(escaped).to_pylist()), pa.string())
    return plain_text(pc.replace_with_mask(cells, escaped, plain))


def free_text(cells: pa.Array) -> pa.Array:
    """What a buyer typed, without markup or persons."""
    return without_persons(without_markup(cells))


def code(cells: pa.Array) -> pa.Array:
    """A catalogue number: `116.0` is 116, and zero or less stands for none."""
    cells = pc.replace_substring_regex(plain_text(cells), r"^0*(\d+)(?:\.0*)?$", r"\1")
    return pc.if_else(pc.match_substring_regex(cells, r"^(?:0|'?-\d+(?:\.0*)?)$"), _NULL, cells)


def identifier(cells: pa.Array) -> pa.Array:
    """An id, which keeps its leading zeros."""
    return pc.replace_substring_regex(plain_text(cells), r"^(\d+)\.0$", r"\1")


def number(cells: pa.Array) -> pa.Array:
    """A quantity or an amount, with a decimal point."""
    return plain_text(cells).cast(pa.float64())


def day(cells: pa.Array) -> pa.Array:
    """The date of an ISO timestamp."""
    return pc.utf8_slice_codeunits(plain_text(cells), 0, 10).cast(pa.date32())


def flag(cells: pa.Array) -> pa.Array:
    """True or false."""
    return identifier(cells).cast(pa.bool_())


def checksum(cells: pa.Array) -> pa.Array:
    """Sixteen bits: enough to tell a few suppliers or platforms apart, and too few to identify anyone."""
    encoded = identifier(cells).fill_null("").dictionary_encode()
    sums = [zlib.crc32(value.lstrip("0").encode()) & 0xFFFF for value in encoded.dictionary.to_pylist()]
    return pa.array(sums, pa.int32()).take(encoded.indices)


@dataclass(frozen=True)
class Field:
    """A field's alternative names, separated by spaces, and how to read it. `a.b` is the key `b` of the object `a`.

    An absent field stops the collection, unless it is optional: then it leaves a warning and empty cells.
    """

    names: str
    read: Callable[[pa.Array], pa.Array] = plain_text
    optional: bool = False

    @property
    def name(self) -> str:
        """The name that messages use."""
        return self.names.split()[0]

    def among(self, names: Iterable[str]) -> str | None:
        """This field's name in a reply or header. The API's camel case and the files' snake case are alike."""
        present = {_plain(name): name for name in names}
        return next((present[name] for name in map(_plain, self.names.split()) if name in present), None)


Fields = Mapping[str, Field]


def from_records(records: Any, fields: Fields, where: str, warnings: set[str]) -> pa.Table:
    """A table of the given fields from a reply's list of objects."""
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise changed_error(where, "it is not a list of records")
    flat = [_flattened(record) for record in records]
    names = {name for record in flat for name in record} if flat else {field.name for field in fields.values()}
    columns = {}
    for name in filter(None, (field.among(names) for field in fields.values())):
        values = [record.get(name) for record in flat]
        if any(isinstance(value, dict | list) for value in values):
            raise changed_error(where, f"the field {name!r} holds a list or an object")
        columns[name] = pa.array([_as_text(value) for value in values], pa.string())
    return from_strings(pa.table(columns), fields, where, warnings)


def from_strings(table: pa.Table, fields: Fields, where: str, warnings: set[str]) -> pa.Table:
    """A table of the given fields from columns of text."""
    columns = {}
    for column, field in fields.items():
        name = field.among(table.column_names)
        if name is None and not field.optional:
            raise changed_error(where, f"the field {field.name!r} is absent")
        if name is None:
            warnings.add(f"Some replies lack the field {field.name!r}, so what depends on it is empty.")
        cells = pa.nulls(len(table)) if name is None else table[name].combine_chunks()
        try:
            columns[column] = field.read(cells.cast(pa.string()))
        except pa.ArrowInvalid as error:
            raise changed_error(
                where, f"the field {name!r} holds another kind of value ({str(error)[:120]})"
            ) from error
    return pa.table(columns)


def changed_error(where: str, problem: str) -> CollectError:
    """The error for a reply that is not as documented."""
    return CollectError(f"{where} has changed: {problem}. Look for a newer Sortal, or report this message.")


def stacked(tables: Sequence[pa.Table], fields: Fields) -> pa.Table:
    """The tables as one, which has the fields' columns even if there are none."""
    return pa.concat_tables(tables).combine_chunks() if tables else from_records([], fields, "", set())


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    inner = {
        f"{key}.{name}": cell for key, part in record.items() if isinstance(part, dict) for name, cell in part.items()
    }
    return record | inner


def _as_text(value: object) -> str | None:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return None if value is None else str(value).encode(errors="replace").decode()


def _plain(name: str) -> str:
    return name.strip().replace("_", "").lower()
