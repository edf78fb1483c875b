"""JSON Lines, written by Arrow's string functions a column at a time."""

import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables.cells import TEXT, decoded, filled, literal, strings_of, to_json
from sortal.tables.writer import Writer, joined_bytes

_ESCAPES = [(mark, to_json(mark)[1:-1]) for mark in ["\\", '"', *map(chr, range(32))]]


class JsonWriter(Writer):
    """One object on each line."""

    def _start(self, schema: pa.Schema) -> None:
        self._keys = [literal(f"{', ' if i else '{'}{to_json(name)}: ") for i, name in enumerate(schema.names)]

    def _add(self, columns: list[pa.Array]) -> None:
        pairs = zip(self._keys, columns, strict=True)
        pieces = [piece for key, column in pairs for piece in (key, _values(decoded(column)))]
        lines = pc.binary_join_element_wise(
            *pieces, literal("}\n"), literal(""), null_handling="replace", null_replacement="null"
        )
        self._stream.write(joined_bytes(lines))


def _values(array: pa.Array) -> pa.Array:
    """Each cell as JSON. Dates, times and durations are strings."""
    if pa.types.is_nested(array.type):
        return pa.array([to_json(value) for value in array.to_pylist()], TEXT)
    cells = strings_of(array)
    if pa.types.is_floating(array.type):
        return pc.if_else(pc.is_finite(array.cast(pa.float64())), cells, literal(None))
    if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type) or pa.types.is_decimal(array.type):
        return cells
    text = joined_bytes(filled(cells))
    for mark, escape in _ESCAPES:
        if ord(mark) in text:
            cells = pc.replace_substring(cells, mark, escape)
    return pc.binary_join_element_wise(literal('"'), cells, literal('"'), literal(""))
