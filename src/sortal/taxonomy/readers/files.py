"""From whatever a user gives as a taxonomy to its rows: which files, which sheet and which reader."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables import ReadOptions, Source, open_table, raw_rows, sheet_names
from sortal.tables.decoding import encoding_of, utf8_blocks
from sortal.tables.files import files_in
from sortal.tables.names import listed
from sortal.tables.part import MemoryPart
from sortal.tables.unpacking import plain_files
from sortal.taxonomy.readers.columns import HEADER_NAMES, TaxonomyColumns
from sortal.taxonomy.readers.documents import document_rows
from sortal.taxonomy.readers.layouts import rows_of
from sortal.taxonomy.readers.lines import line_rows
from sortal.taxonomy.readers.roles import is_known
from sortal.taxonomy.rows import NodeRows
from sortal.taxonomy.schemes import hs, merge_files

_NUMBER = re.compile(r"\d[-\d./]*")


def read_rows(source: Any, options: ReadOptions, beside: Sequence[Any] = ()) -> NodeRows:
    """The rows of "hs", a file, a folder, a list of these, or a data frame. See `Taxonomy.read` for `beside`."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return rows_of(TaxonomyColumns(open_table(source, HEADER_NAMES, options)))
    if options.sheet is not None and _has_workbook(beside):
        options = replace(options, sheet=None)
    parts = [part for item in items for part in _parts(Path(item), options)]
    return parts[0] if len(parts) == 1 else merge_files(parts)


def files_of(source: Any) -> list[Path]:
    """The files and folders that a taxonomy is read from, without the names of their sheets."""
    items = source if isinstance(source, list | tuple) else [source]
    paths = (Path(item) for item in items if isinstance(item, str | os.PathLike))
    return [_split_sheet(path)[0] for path in paths if str(path).lower() != "hs"]


def _has_workbook(inputs: Sequence[Any]) -> bool:
    """Whether any input is a workbook. A list of strings is a list of texts, and not of files."""
    paths = [Path(one) for one in inputs if isinstance(one, str | os.PathLike)]
    paths += [Path(one) for many in inputs if isinstance(many, list) for one in many if isinstance(one, os.PathLike)]
    return any(
        file.is_file() and sheet_names(file) for path in paths if path.expanduser().exists() for file in files_in(path)
    )


def _parts(path: Path, options: ReadOptions) -> list[NodeRows]:
    if str(path).lower() == "hs":
        return [hs.hs_rows()]
    path, sheet = _split_sheet(path)
    return [_file_rows(file, replace(options, sheet=sheet or options.sheet)) for file in files_in(path)]


def _split_sheet(path: Path) -> tuple[Path, str | None]:
    """`tree.xlsx#Main` as a file and a sheet, unless a file has that very name."""
    named = re.fullmatch(r"(.+?\.\w+)#(.+)", path.name)
    return (path.with_name(named[1]), named[2]) if named and not path.expanduser().exists() else (path, None)


def _file_rows(path: Path, options: ReadOptions) -> NodeRows:
    name = path.name.lower()
    reader = document_rows if ".json" in name else line_rows if ".txt" in name else None
    if reader and (text := _text(path, options)) and (rows := reader(path, text)):
        return rows
    sheets = sheet_names(path) if options.sheet is None and path.is_file() else []
    return rows_of(_only_sheet(path, sheets, options) if len(sheets) > 1 else _columns(path, options))


def _text(path: Path, options: ReadOptions) -> str:
    try:
        file = next(plain_files(path))
        return b"".join(utf8_blocks(file, encoding_of(file, options.encoding))).decode()
    except OSError:
        return ""  # The table reader says what is wrong.


def _only_sheet(path: Path, sheets: list[str], options: ReadOptions) -> TaxonomyColumns:
    """The one sheet that has a taxonomy's headings, or else the one with several columns."""
    tables = {}
    for sheet in sheets:
        with suppress(InputError):
            tables[sheet] = _columns(path, replace(options, sheet=sheet))
    # A sheet that cannot be read may be the one that is meant, so it is never passed over.
    fitting = [sheet for sheet in sheets if sheet not in tables or _has_known_headings(tables[sheet])]
    fitting = fitting or [sheet for sheet, columns in tables.items() if len(columns.plain()) > 1] or sheets[:1]
    if len(fitting) > 1:
        raise InputError(
            f"{path} has a list of codes on each of the sheets {listed(fitting)}. Which list or edition do you want? "
            f"Write its sheet after the file's name, as in '{path.name}#{fitting[-1]}'. "
            "Where no other input is a workbook, `sheet=` does the same."
        )
    return tables.get(fitting[0]) or _columns(path, replace(options, sheet=fitting[0]))


def _has_known_headings(columns: TaxonomyColumns) -> bool:
    return len(columns) > 0 and any([columns.parent, *(level.code or is_known(level) for level in columns.levels)])


def _columns(path: Path, options: ReadOptions) -> TaxonomyColumns:
    source = open_table(path, HEADER_NAMES, options)
    first, *others = source.headings.values()
    if others and _NUMBER.fullmatch(first.strip()):
        source = _without_header(source.name, raw_rows(path, options)) or source
    return TaxonomyColumns(source)


def _without_header(name: str, grid: list[list[str]]) -> Source | None:
    """A table with no heading row: a code, and then a name or, as in Google's workbook, a name for each level."""
    grid = [row for row in grid if sum(map(bool, row)) > 1 or _NUMBER.fullmatch(row[0])]  # Leaves out titles.
    codes, *others = (column for column in zip(*grid, strict=True) if any(column))
    if len(others) > 1 and (all(others[-1]) or len(set(others[0])) == len(codes)):
        return None
    headings = ["name"] if len(others) == 1 else [f"level {level}" for level in range(1, len(others) + 1)]
    return Source([MemoryPart(name, pa.table([codes, *others], names=["code", *headings]))])
