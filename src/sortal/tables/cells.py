"""Columns of any type as text or codes, and columns of different types as one."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.tables.roles import NUMBER_ROLES, has_role

TEXT = pa.large_string()
_COMMA_NUMBER = re.compile(r"[-(R$€ \xa0]*\d[\d.]*,(?:\d\d?|\d{4,})[-)€ \xa0]*")
_LIKE_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"


def single(data: Any, kind: pa.DataType = TEXT) -> pa.Array:
    """Bytes as an array of one value, without a copy."""
    offsets = np.array([0, len(data)], np.int64)
    return pa.Array.from_buffers(kind, 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


@lru_cache(maxsize=256)
def literal(text: str | None) -> pa.Scalar:
    """A constant for text columns. `pa.scalar` would import pandas, which takes longer than a small job."""
    return (pa.nulls(1, TEXT) if text is None else single(text.encode()))[0]


def text_array(texts: Iterable[str | None]) -> pa.Array:
    """Python strings as an array. `pa.array` would import pandas, as `pa.scalar` does."""
    texts = list(texts)
    encoded = [(text or "").encode() for text in texts]
    present = np.packbits(np.array([text is not None for text in texts], np.bool_), bitorder="little")
    buffers = present, np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded)
    return pa.Array.from_buffers(TEXT, len(texts), list(map(pa.py_buffer, buffers)))


def mask_of(chosen: NDArray[np.bool_]) -> pa.Array:
    """NumPy booleans as Arrow's."""
    return pa.Array.from_buffers(pa.bool_(), len(chosen), [None, pa.py_buffer(np.packbits(chosen, bitorder="little"))])


def floats_of(array: pa.Array) -> NDArray[np.float64]:
    """Numbers or booleans as NumPy floats, with NaN for null."""
    array = whole(array).cast(pa.float64(), safe=False)
    if array.null_count:
        array = pc.coalesce(array, literal("nan").cast(pa.float64()))
    return np.frombuffer(array.buffers()[1] or b"", np.float64, len(array), array.offset * 8)


def whole(array: Any) -> pa.Array:
    """One array, whether or not it came in chunks."""
    if isinstance(array, pa.ChunkedArray):
        if not array.num_chunks:
            return pa.nulls(0, array.type)
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def decoded(array: Any) -> Any:
    """The array without its dictionary encoding."""
    if not pa.types.is_dictionary(array.type):
        return array
    array = whole(array)
    values = array.dictionary
    return (values.cast(TEXT) if is_text(values.type) else values).take(array.indices)


def is_text(kind: pa.DataType) -> bool:
    """Whether this is one of Arrow's string types."""
    return kind in (pa.string(), TEXT, pa.string_view())


def to_json(value: Any) -> str:
    """JSON for a cell's Python value."""
    return json.dumps(value, ensure_ascii=False, default=str)


def spelled(value: Any) -> str | None:
    """A cell's Python value as text."""
    if value is None or (isinstance(value, float) and value != value):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, timedelta):
        return _duration_text(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = to_json(value) if isinstance(value, list | dict) else str(value)
    return text.encode(errors="replace").decode()  # A lone surrogate has no UTF-8 form.


def _duration_text(duration: timedelta) -> str:
    """Hours, minutes and seconds, as a sheet shows them: 26:00:00."""
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    return f"{'-' * (duration.days < 0)}{hours}{str(rest)[1:]}"


def mixed_strings(values: Sequence[Any], heading: str) -> list[str | None]:
    """Values of several types as text. Numbers take a decimal comma if the texts beside them have one.

    Under the heading of an amount, a price or a quantity, no number is written so that it could be read as thousands.
    """
    are_measures = has_role(heading, *NUMBER_ROLES)
    has_commas = any(isinstance(value, str) and _COMMA_NUMBER.fullmatch(value) for value in values)
    numbers = pa.array([value if isinstance(value, float) else None for value in values], pa.float64())
    texts = number_strings(numbers, "," if has_commas else ".") if are_measures or has_commas else strings_of(numbers)
    return [
        str(value).upper() if isinstance(value, bool) else text or spelled(value)
        for value, text in zip(values, texts.to_pylist(), strict=True)
    ]


def number_strings(array: Any, decimal_mark: str) -> pa.Array:
    """Numbers as text that reads back the same: 1.125 is written 1.1250 unless another number shows the mark."""
    cells = strings_of(array)
    fractions = pc.match_substring(cells, ".").true_count
    if fractions and fractions == pc.match_substring_regex(cells, _LIKE_THOUSANDS).true_count:
        cells = pc.replace_substring_regex(cells, _LIKE_THOUSANDS, r"\00")
    return cells if decimal_mark == "." else pc.replace_substring(cells, ".", decimal_mark)


def array_of(values: Any, heading: str = "") -> pa.Array:
    """Python values as an array, and as text where they share no type. NaN is missing."""
    try:
        return whole(pa.array(values, from_pandas=True))
    except (pa.ArrowException, ValueError, TypeError, OverflowError):
        return pa.array(mixed_strings(list(values), heading), TEXT)


def strings_of(array: Any) -> pa.Array:
    """Any column as large strings. Missing values stay null, and whole numbers are written out in full."""
    array = whole(decoded(array))
    if pa.types.is_floating(array.type):
        return _float_strings(array)
    if pa.types.is_duration(array.type):
        return text_array(map(spelled, array.cast(pa.duration("us"), safe=False).to_pylist()))
    if pa.types.is_timestamp(array.type) or pa.types.is_time(array.type):
        return pc.replace_substring_regex(array.cast(TEXT), r"\.0+($|[-+Z])", r"\1")
    try:
        return array.cast(TEXT)
    except pa.ArrowException:
        return pa.array([spelled(value) for value in array.to_pylist()], TEXT)


def _float_strings(array: pa.Array) -> pa.Array:
    wide = array.cast(pa.float64())
    integers = wide.cast(pa.int64(), safe=False)
    exact = pc.equal(integers.cast(pa.float64(), safe=False), wide)
    strings = pc.if_else(exact, integers.cast(TEXT), array.cast(TEXT))
    return pc.if_else(pc.is_nan(wide), literal(None), strings)


def filled(strings: pa.Array) -> pa.Array:
    """Large strings with an empty one for each null."""
    return pc.coalesce(strings, literal("")) if strings.null_count else strings


def string_rows(table: pa.Table) -> list[list[str]]:
    """A small table as rows of Python strings."""
    return [list(row) for row in zip(*(filled(strings_of(c)).to_pylist() for c in table.columns), strict=True)]


def bytes_of(strings: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """The offsets, from zero, and the bytes of large strings."""
    if not len(strings):
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    _, bounds, data = strings.buffers()
    offsets = np.frombuffer(bounds, np.int64, len(strings) + 1, strings.offset * 8)
    return offsets - offsets[0], np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]


def blank_rows(table: pa.Table) -> NDArray[np.bool_]:
    """Which rows of a table of strings hold nothing."""
    blank = np.ones(len(table), np.bool_)
    for column in table.columns:
        offsets, _ = bytes_of(filled(strings_of(column)))
        blank &= offsets[1:] == offsets[:-1]
        if not blank.any():
            break
    return blank


def texts_of(batch: pa.RecordBatch | pa.Table, columns: Sequence[str], checked: bool = True) -> pa.Array:
    """The text of each row, with no nulls, and as valid UTF-8 if `checked`. Several columns are joined by a space."""
    strings = (strings_of(batch.column(name)) for name in columns)
    texts, *others = map(filled, map(valid_utf8, strings) if checked or len(columns) > 1 else strings)
    if others:
        return pc.utf8_trim(pc.binary_join_element_wise(texts, *others, literal(" ")), " ")
    return texts


def valid_utf8(strings: pa.Array) -> pa.Array:
    """Large strings, with U+FFFD in place of any bytes that are not UTF-8."""
    try:
        strings.validate(full=True)
    except pa.ArrowInvalid:
        return pa.array([spelled(value) for value in strings.cast(pa.large_binary()).to_pylist()], TEXT)
    return strings


def codes_of(array: Any) -> pa.Array:
    """A column of codes as trimmed strings, null where empty, less any apostrophe that escaped a formula."""
    encoded = valid_utf8(strings_of(array)).dictionary_encode()
    codes = pc.utf8_trim_whitespace(pc.utf8_rtrim(encoded.dictionary, "\0"))
    if pc.any(pc.match_substring_regex(codes, r"\p{Mn}")).as_py():
        codes = pa.array([unicodedata.normalize("NFC", code) for code in codes.to_pylist()], TEXT)
    codes = pc.replace_substring_regex(codes, r"^'([-=+@])", r"\1")
    codes = pc.if_else(pc.equal(codes, literal("")), literal(None), codes)
    return codes.cast(pa.string()).take(encoded.indices)


def with_columns(table: Any, columns: Mapping[str, Any]) -> Any:
    """The batch or table with these columns at its end, in place of earlier ones of the same name."""
    kept = [index for index, name in enumerate(table.schema.names) if name not in columns]
    names = [table.schema.field(index).name for index in kept]
    added = [whole(array) if isinstance(table, pa.RecordBatch) else array for array in columns.values()]
    return type(table).from_arrays([*(table.column(index) for index in kept), *added], names=[*names, *columns])


def united(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every column of the schemas, by name. One whose types have nothing in common becomes text."""
    kinds: dict[str, pa.DataType] = {}
    for schema in schemas:
        for field in schema:
            kinds[field.name] = _common_type(kinds.get(field.name, field.type), field.type)
    return pa.schema(kinds.items())


def _common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if one == other:
        return one
    try:
        schemas = [pa.schema([("", kind)]) for kind in (one, other)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return TEXT


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table with exactly the schema's columns and types, and nulls for those that it lacks."""
    present = set(table.column_names)
    if not len(schema):
        return table.select([])
    columns = [
        _as_type(table.column(field.name), field) if field.name in present else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _as_type(column: pa.ChunkedArray, field: pa.Field) -> Any:
    kind = field.type
    if column.type == kind:
        return column
    if is_text(kind) and pa.types.is_floating(column.type) and has_role(field.name, *NUMBER_ROLES):
        return number_strings(column, ".").cast(kind)
    return (strings_of(column) if is_text(kind) else column).cast(kind, safe=not pa.types.is_floating(kind))
