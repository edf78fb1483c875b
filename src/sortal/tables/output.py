"""Output files, which appear whole or not at all, and replace nobody's work."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from sortal.errors import DATABASE_URL, InputError
from sortal.tables.csv_writer import CsvWriter
from sortal.tables.databases import Into, open_database_table
from sortal.tables.json_writer import JsonWriter
from sortal.tables.overwriting import MODEL, PAGE, TABLE, EarlierTable, check_kind, kind_of
from sortal.tables.parquet_writer import ParquetWriter
from sortal.tables.part import Dialect
from sortal.tables.source import Source
from sortal.tables.writer import Writer
from sortal.tables.xlsx_writer import XlsxWriter, check_sheet_size

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".ndjson", ".csv.gz", ".tsv.gz", ".jsonl.gz")
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(path: str | Path, inputs: Sequence[str | Path] = (), kind: str | None = None) -> Iterator[Path]:
    """A temporary file beside `path`, which takes its place if the block succeeds.

    It replaces only a file of its own `kind`: by default a page if the name ends in .html, and otherwise a model.
    """
    if str(path) == "-":
        raise InputError("This output cannot go to standard output. Give the name of a file.")
    target = Path(os.path.realpath(Path(path).expanduser()))
    temporary = target.parent / f".{target.stem[:40]}-{secrets.token_hex(4)}.part{target.suffix}"
    with _writable(path):
        _check_target(target, str(path), inputs)
        check_kind(target, str(path), kind or (PAGE if str(path).lower().endswith((".html", ".htm")) else MODEL))
        temporary.touch(exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, temporary)
        with _writable(path, only=_DISK_ERRORS):
            yield temporary
        with _writable(path):
            check_kind(target, str(path), kind or kind_of(temporary))
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def open_output(
    path: str | Path | Into,
    like: Source | None = None,
    *,
    exact: bool = False,
    inputs: Sequence[str | Path] = (),
    rows: int | None = None,
) -> Iterator[Writer]:
    """A writer in the format of the path's suffix, of CSV on standard output for `-`, or of a database's table.

    What can be refused is refused on entry. CSV follows the dialect of `like`, and `exact` leaves formulas unescaped.
    `rows` is how many rows will be written, or 0 if unknown. Without it, the output is `like` with results added.
    """
    if isinstance(path, Into):
        with open_database_table(path, like) as table:
            yield table
        return
    if DATABASE_URL.match(str(path)):
        raise InputError(f"{path} is no file. For a database, give sortal.Into(url, table).")
    dialect = (like and like.dialect) or Dialect()
    if str(path) == "-":
        sys.stdout.flush()
        yield from _using(CsvWriter(sys.stdout.buffer, like, replace(dialect, encoding="utf-8"), exact))
        sys.stdout.buffer.flush()
        return
    suffix = next((suffix for suffix in _SUFFIXES if str(path).lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(f"Cannot tell the format of {path}. End its name with .csv, .tsv, .xlsx, .parquet or .jsonl.")
    with atomic_path(path, [*inputs, *(like.paths if like else ())], TABLE) as temporary:
        earlier = EarlierTable(Path(path).expanduser(), str(path))
        if like and rows is None:
            earlier.check_result_of(like)
        if suffix == ".xlsx":
            check_sheet_size(like.rows if like and rows is None else rows or 0)
        with pa.output_stream(temporary, "gzip") if suffix.endswith(".gz") else temporary.open("wb") as stream:
            writer = _writer(suffix.removesuffix(".gz"), stream, like, dialect, exact)
            yield from _using(writer)
        earlier.check_columns(writer.columns)
        earlier.check_cells(temporary, writer.columns)


def write_table(table: pa.Table, path: str | Path, like: Source | None = None, exact: bool = False) -> Writer:
    """Write a table that is in memory. The finished writer has the counts."""
    with open_output(path, like, exact=exact, rows=table.num_rows) as writer:
        writer.write(table)
    return writer


def _using(writer: Writer) -> Iterator[Writer]:
    with closing(writer):
        yield writer
        writer.finish()


def _writer(suffix: str, stream: BinaryIO, like: Source | None, dialect: Dialect, exact: bool) -> Writer:
    if suffix == ".parquet":
        return ParquetWriter(stream, like)
    if suffix == ".xlsx":
        return XlsxWriter(stream, like)
    if suffix in (".jsonl", ".ndjson"):
        return JsonWriter(stream, like)
    # Excel needs the byte-order mark, and Windows-1252 could not hold every name that a result adds.
    encoding = "utf-16" if dialect.encoding.startswith("utf-16") else "utf-8-sig"
    delimiter = "\t" if suffix == ".tsv" else dialect.delimiter
    return CsvWriter(stream, like, replace(dialect, delimiter=delimiter, encoding=encoding), exact)


def _check_target(target: Path, name: str, inputs: Sequence[str | Path]) -> None:
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {name}: there is no folder {Path(name).parent}. Create it first.")
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"Cannot write {name}: it is a folder or a device. Give the name of a file.")
    if any(Path(given).exists() and target.samefile(given) for given in inputs):
        raise InputError(f"{name} is also an input, and an output never replaces one. Choose another name.")
    if not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {name}: it is read-only. Choose another name.")


@contextmanager
def _writable(path: str | Path, only: Sequence[int] = ()) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if only and error.errno not in only:
            raise
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Any earlier file is as it was. "
            "Check that its disk and that of the temporary folder have room, that the folder is writable, "
            "and that no other program has the file open."
        ) from error
