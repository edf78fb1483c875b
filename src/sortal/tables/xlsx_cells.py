"""A sheet's cells as Arrow columns, each with the type that its cells have in common."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables.cells import TEXT, mixed_strings

# A number format such as 00000000, 00000-000 or 000"."000"."000"-"00, which shows a code with its leading zeros.
_LITERAL = r'\\.|"[^"]*"|[- ]'
_PADDED_FORMAT = re.compile(rf"0(?:{_LITERAL})*0(?:0|{_LITERAL})*")
_CELL_STYLE = r'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^>]*? s="(%s)"'


def column_of(heading: str, values: Sequence[Any]) -> tuple[pa.Array, dict[str, Any]]:
    """A column, and the values behind those of its texts that the sheet does not store as text.

    Cells of several types, such as amounts beside `n/a`, make a column of text.
    """
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pa.array(values, TEXT), {}
    if kinds <= {int, float}:
        return _narrowed(pa.array(values, pa.float64())), {}
    if kinds == {dt.date, dt.datetime}:
        return pa.array([dt.datetime.combine(v, dt.time()) if type(v) is dt.date else v for v in values]), {}
    if kinds == {dt.time, dt.timedelta}:
        return pa.array([_since_midnight(v) if type(v) is dt.time else v for v in values]), {}
    if len(kinds) == 1:
        return pa.array(values), {}
    texts = mixed_strings(values, heading)
    written = {value for value in values if isinstance(value, str)}
    stored = {text: value for text, value in zip(texts, values, strict=True) if text and text not in written}
    return pa.array(texts, TEXT), stored


def show_padded_codes(rows: list[list[Any]], archive: zipfile.ZipFile, sheet: str) -> None:
    """Replace each number that the sheet shows with leading zeros by the text shown. Calamine reads no formats."""
    formats = _padded_formats(archive)
    if not formats:
        return
    for cell in re.finditer(_CELL_STYLE % "|".join(formats), archive.read(_sheet_path(archive, sheet)).decode()):
        row, column = int(cell[2]) - 1, column_number(cell[1]) - 1
        value = rows[row][column] if row < len(rows) and column < len(rows[row]) else None
        if isinstance(value, float) and value.is_integer() and value >= 0:
            rows[row][column] = _shown(int(value), formats[cell[3]])


def column_number(letters: str) -> int:
    """1 for A, and 27 for AA."""
    return reduce(lambda number, letter: number * 26 + ord(letter) - 64, letters, 0)


def _narrowed(numbers: pa.Array) -> pa.Array:
    """A sheet has only floats. Whole ones become integers."""
    integers = numbers.cast(pa.int64(), safe=False)
    return integers if pc.all(pc.equal(integers.cast(pa.float64(), safe=False), numbers)).as_py() else numbers


def _since_midnight(time: dt.time) -> dt.timedelta:
    return dt.datetime.combine(dt.date.min, time) - dt.datetime.min


def _padded_formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """The number format of each style that pads with zeros, by the style's index."""
    codes = {one.get("numFmtId"): one.get("formatCode", "") for one in _elements(archive, "styles.xml", "numFmts")}
    styles = enumerate(codes.get(style.get("numFmtId"), "") for style in _elements(archive, "styles.xml", "cellXfs"))
    return {str(index): code for index, code in styles if _PADDED_FORMAT.fullmatch(code)}


def _sheet_path(archive: zipfile.ZipFile, name: str) -> str:
    sheet = next(sheet for sheet in _elements(archive, "workbook.xml", "sheets") if sheet.get("name") == name)
    link = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.get("Target", "") for one in links if one.get("Id") == link)
    return str(PurePosixPath("/xl", target)).lstrip("/")


def _elements(archive: zipfile.ZipFile, name: str, parent: str) -> Iterator[ElementTree.Element]:
    if f"xl/{name}" in archive.namelist():
        yield from ElementTree.fromstring(archive.read(f"xl/{name}")).iterfind(f"{{*}}{parent}/*")


def _shown(number: int, code: str) -> str:
    """A number in a format of zeros and literal marks. The first zero takes any digits that are left over."""
    tokens = re.findall(f"0|{_LITERAL}", code)
    digits = str(number).zfill(tokens.count("0"))
    spare = len(digits) - tokens.count("0")
    remaining = iter(digits[spare:])
    return digits[:spare] + "".join(next(remaining) if token == "0" else token.strip('\\"') for token in tokens)
