"""Which existing file an output may replace: one that Sortal could write again, and that holds nobody's work."""

import json
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.cells import codes_of
from sortal.tables.names import listed
from sortal.tables.opening import open_table
from sortal.tables.own_outputs import added_later, is_result, is_totals, quietly
from sortal.tables.source import Source
from sortal.tables.unpacking import TABLE_SUFFIXES

MODEL, PAGE, TABLE = "a model", "a page", "a table"
_STORE, _OTHER = "a review store or another database", "a file of another kind"
_MARKS = {b"\x89SORTAL\n": MODEL, b"SQLite format 3\0": _STORE, b"%PDF": _OTHER}
_SUFFIXES = {".sortal": MODEL, ".html": PAGE, ".htm": PAGE} | dict.fromkeys(TABLE_SUFFIXES, TABLE)
_ONE_SHORT_LINE = re.compile(rb"[^\0-\x08\r\n<{]{0,200}\s*")
_CHECKED, _ROW, _DECIDED = "sortal_checked", "sortal_row", "sortal_decided"
_SHARED_COLUMNS = 5  # With this many columns in common, two tables come from one command with other options.


def kind_of(path: Path) -> str:
    """What a file is, by its first bytes or else by its suffix."""
    start = _start(path)
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return PAGE
    marked = (kind for mark, kind in _MARKS.items() if start.startswith(mark))
    return next(marked, _SUFFIXES.get(path.suffix.lower(), _OTHER))


def check_kind(target: Path, name: str, kind: str) -> None:
    """Refuse to replace a file by one of another kind, or a page that Sortal did not write."""
    if not target.exists() or not target.stat().st_size:
        return
    if (found := kind_of(target)) != kind:
        raise _refusal(name, f"it is {found}, and this output is {kind}")
    if _is_placeholder(target):
        return
    if kind == MODEL and _start(target)[:8] not in _MARKS:
        raise _refusal(name, f"it is {_OTHER}, and this output is {kind}")
    if kind == PAGE and not re.search(rb"<footer[^>]*>\s*Sortal", target.read_bytes()):
        raise _refusal(name, "it is a page that Sortal did not write")


class EarlierTable:
    """The table that an output is about to replace."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name = path, name
        self._source: Source | None = None
        self._columns: list[str] = []
        if not path.exists() or _is_placeholder(path):
            return
        if _sheets(path) > 1:
            raise _refusal(name, "it has several sheets, and Sortal writes only one")
        try:
            self._columns = _first_keys(path) or self._opened().schema.names
        except InputError as error:
            raise _refusal(name, "it cannot be read as a table, so it may hold someone's work") from error

    def check_result_of(self, source: Source) -> None:
        """Before the work starts, refuse what would be refused of any table made of `source` and result columns."""
        self.check_columns([*source.schema.names, _ROW])

    def check_columns(self, columns: Sequence[str]) -> None:
        """Refuse the output, given the columns that it has, if the earlier table is not an earlier run's alone."""
        old = set(self._columns)
        if not old:
            return
        if not (is_result(self._columns) or is_totals(self._columns) or _same_layout(old, columns)):
            raise _refusal(self._name, "it is a table that this command did not write")
        if added := [name for name in added_later(self._columns) if name not in columns and self._cells(name)]:
            raise _refusal(self._name, f"someone has added the columns {listed(added)} to it")
        if _CHECKED not in columns and (checked := self._cells(_CHECKED)):
            raise self._filled_in(len(checked))

    def check_cells(self, new_path: Path, columns: Sequence[str]) -> None:
        """Refuse a finished output that lacks a person's decisions or checked codes."""
        if _DECIDED not in columns and "person" in self._cells(_DECIDED).values():
            raise _refusal(self._name, "it holds a person's decisions, which this output lacks")
        if not (checked := self._cells(_CHECKED)):
            return
        new = _filled_cells(_open(new_path), _CHECKED)
        # With the same columns this is the same command again. A code that differs was corrected in its input, and a
        # reviewed row that is missing was undone in the review.
        rerun = list(columns) == self._columns
        reviewed = self._cells(_DECIDED) if rerun and new else {}
        lost = checked.keys() - new.keys() - reviewed.keys()
        if lost or (not rerun and any(new[row] != code for row, code in checked.items())):
            raise self._filled_in(len(checked))

    def _opened(self) -> Source:
        self._source = self._source or _open(self._path)
        return self._source

    def _cells(self, column: str) -> dict[object, str]:
        return _filled_cells(self._opened(), column) if column in self._columns else {}

    def _filled_in(self, rows: int) -> InputError:
        return _refusal(self._name, f"someone has filled in {_CHECKED} in {rows:,} of its rows")


def _same_layout(old: set[str], columns: Sequence[str]) -> bool:
    """For outputs that have no `sortal_` column, such as those of `collect`, `crosswalk` and `export`."""
    shared = len(old & set(columns))
    alike = shared >= max(_SHARED_COLUMNS, len(old) / 2, len(columns) / 2)
    return not is_result(columns) and (alike or old == set(columns))


def _filled_cells(source: Source, column: str) -> dict[object, str]:
    """A column's filled cells, by each row's `sortal_row` or else by its position."""
    cells: dict[object, str] = {}
    start, numbered = 0, _ROW in source.schema.names
    with quietly():
        for batch in source.batches([column, _ROW] if numbered else [column]):
            if (codes := codes_of(batch[column])).null_count < len(codes):
                rows = codes_of(batch[_ROW]).to_pylist() if numbered else range(start, start + len(batch))
                cells |= {row: code for row, code in zip(rows, codes.to_pylist(), strict=True) if code}
            start += len(batch)
    return cells


def _open(path: Path) -> Source:
    with quietly():
        return open_table(path, [_CHECKED, "sortal_code", "sortal_verdict"])


def _first_keys(path: Path) -> list[str]:
    """The columns of JSON Lines as Sortal writes them, all on the first line. The reader would go through the file."""
    with suppress(OSError, ValueError, TypeError), pa.input_stream(path) as stream:
        return list(dict(json.loads(stream.read(1 << 20).partition(b"\n")[0])))
    return []


def _sheets(path: Path) -> int:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as book:
        return sum(bool(re.fullmatch(r"xl/\w+sheets/[^/]+\.xml", name)) for name in book.namelist())
    return 0


def _is_placeholder(path: Path) -> bool:
    """Whether a file is empty or holds one short line, such as a header with no rows."""
    return path.stat().st_size < 256 and bool(_ONE_SHORT_LINE.fullmatch(_start(path)))


def _start(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(256)


def _refusal(name: str, reason: str) -> InputError:
    return InputError(f"Will not overwrite {name}: {reason}. Choose another name, or delete the file first.")
