"""Cutting delimited text into blocks of whole, well-quoted rows.

Arrow's parser is fast, but after a quote that is never closed it merges rows without a word. So every block is
first matched against the grammar of CSV, by a regular expression that runs in linear time.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.tables.cells import single
from sortal.tables.part import MAX_ROW_BYTES, row_too_long

_INSIDE_QUOTES = '[^"]*(?:""[^"]*)*'
_LINE_END = re.compile(rb"\r\n|\r|\n")


def count_lines(text: bytes) -> int:
    """The number of line ends, of any of the three kinds."""
    data = np.frombuffer(text, np.uint8)
    ends = data == ord("\n")
    if b"\r" not in text:
        return int(np.count_nonzero(ends))
    returns = data == ord("\r")
    returns[:-1] &= ~ends[1:]
    return int(np.count_nonzero(ends | returns))


def split_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the number of lines before it. Slow, and for the odd block only."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    before = 0
    for cells in reader:
        yield before, cells
        before = reader.line_num


class Records:
    """The grammar of one file's rows."""

    def __init__(self, name: str, delimiter: str) -> None:
        self._name = name
        self._delimiter = delimiter.encode()
        mark = f"\\x{ord(delimiter):02x}"
        plain = rf'(?:[^"{mark}\r\n][^{mark}\r\n]*)?'
        cell = f'(?:"{_INSIDE_QUOTES}"|{plain})'
        self._whole_rows = rf"(?:(?:{cell}{mark})*{cell}[\r\n])*"
        self._unfinished_row = rf'(?:{cell}{mark})*(?:"{_INSIDE_QUOTES}"?|{plain})'
        self._loose_cell = re.compile(f'(?:("{_INSIDE_QUOTES}")|([^{mark}]*)){mark}'.encode())

    def blocks(self, chunks: Iterable[bytes], skip: int = 0) -> Iterator[tuple[int, bytes]]:
        """Blocks of whole rows after `skip` lines, each with the number of its first line."""
        line, rest = skip + 1, b""
        for chunk in chain(_after_lines(_whole_line_ends(chunks), skip), [None]):
            block, rest = self._cut(rest + (b"\n" if chunk is None else chunk), line, last=chunk is None)
            if block.strip(b"\r\n"):
                yield line, block
            line += count_lines(block)
            if len(rest) > MAX_ROW_BYTES:
                raise row_too_long(f"{self._name}, line {line}")

    def _cut(self, text: bytes, line: int, last: bool) -> tuple[bytes, bytes]:
        """The whole rows, and the start of the next."""
        if b'"' not in text:
            end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
            return text[:end], text[end:]
        rest = pc.replace_substring_regex(single(text, pa.large_binary()), rf"\A{self._whole_rows}", "")
        end = len(text) - pc.binary_length(rest)[0].as_py()
        rows = [text[:end]]
        while (line_end := _LINE_END.search(text, end)) and (last or not self._is_unfinished(text, end)):
            rows.append(self._requoted(text[end : line_end.start()], rows, line))
            good = re.compile(self._whole_rows.encode()).match(text, line_end.start())
            assert good is not None  # No rows at all is a match too.
            rows.append(good[0])
            end = good.end()
        return b"".join(rows), text[end:]

    def _is_unfinished(self, text: bytes, start: int) -> bool:
        return re.compile(self._unfinished_row.encode()).fullmatch(text, start) is not None

    def _requoted(self, row: bytes, before: list[bytes], line: int) -> bytes:
        """A row with a cell like `"Bic" pen`, whose quotes are part of its text."""
        cells = self._loose_cell.findall(row + self._delimiter)
        if any(loose.startswith(b'"') and b'"' not in loose[1:].replace(b'""', b"") for _, loose in cells):
            raise InputError(
                f"{self._name}, line {line + count_lines(b''.join(before))}: a cell opens with a quote that is never "
                f"closed: {row[:80].decode(errors='replace')!r}. Close or remove it. "
                'Inside quotes, write a quote as "".'
            )
        return self._delimiter.join(quoted or b'"%s"' % loose.replace(b'"', b'""') for quoted, loose in cells)


def _whole_line_ends(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same text, never cut between a carriage return and a line feed."""
    held = b""
    for chunk in chunks:
        chunk = held + chunk
        held = b"\r" if chunk.endswith(b"\r") else b""
        yield chunk.removesuffix(held)
    yield held


def _after_lines(chunks: Iterable[bytes], lines: int) -> Iterator[bytes]:
    for chunk in chunks:
        while lines and chunk:
            line_end = _LINE_END.search(chunk)
            chunk = chunk[line_end.end() :] if line_end else b""
            lines -= bool(line_end)
        if chunk:
            yield chunk
