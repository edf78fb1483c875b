"""JSON Lines files, read a block at a time."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.cells import conformed, united
from sortal.tables.decoding import encoding_of, utf8_blocks
from sortal.tables.frames import from_records
from sortal.tables.part import Part, ReadOptions
from sortal.tables.unpacking import File


class JsonPart(Part):
    """One JSON object on each line. A key may first appear anywhere, so opening reads the file through."""

    def __init__(self, file: File, options: ReadOptions) -> None:
        self._file = file
        self._encoding = encoding_of(file, options.encoding)
        shapes = [(table.schema, len(table)) for table in (self._parsed(b, n) for n, b in self._blocks())]
        schema = united(schema for schema, _ in shapes)
        if not len(schema):
            raise InputError(f'{file.name} is empty. Each line should hold an object, such as {{"text": "pen"}}.')
        super().__init__(file.name, schema.names, schema.types)
        self._keys = schema
        self.rows = sum(rows for _, rows in shapes)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        for line, block in self._blocks():
            yield conformed(self._parsed(block, line), self._keys).rename_columns(self.schema.names)

    def where(self, row: int) -> str:
        lines = (number for line, block in self._blocks() for number, _ in _filled_lines(block, line))
        return f"{self.name}, line {next(islice(lines, row, None), row + 1)}"

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        """Blocks of whole lines, each with the number of its first."""
        line = 1
        for block in utf8_blocks(self._file, self._encoding):
            if block.strip():
                yield line, block
            line += block.count(b"\n")

    def _parsed(self, block: bytes, line: int) -> pa.Table:
        from pyarrow.json import ParseOptions, ReadOptions, read_json

        options = ReadOptions(use_threads=False, block_size=len(block) + 1)
        try:
            if block.lstrip().startswith(b"{"):
                table = read_json(pa.BufferReader(block), options)
                schema = pa.schema((field.name, _without_dates(field.type)) for field in table.schema)
                if schema == table.schema:
                    return table
                return read_json(pa.BufferReader(block), options, ParseOptions(explicit_schema=schema))
        except pa.ArrowException:
            pass  # Arrow refuses a key whose values differ in type, and does not say on which line.
        return from_records([self._record(text, number) for number, text in _filled_lines(block, line)])

    def _record(self, text: bytes, line: int) -> dict[str, Any]:
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{self._file.name}, line {line}: {text[:60].decode(errors='replace')!r} is not a whole JSON object. "
                'JSON Lines has one on each line, such as {"text": "pen"}.'
            )
        return record


def _filled_lines(block: bytes, first: int) -> Iterator[tuple[int, bytes]]:
    return ((number, text) for number, text in enumerate(block.splitlines(), first) if text.strip())


def _without_dates(kind: pa.DataType) -> pa.DataType:
    """Arrow takes strings that look like dates for timestamps, which would not come back as they were."""
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _without_dates(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_without_dates(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind
