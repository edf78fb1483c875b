"""Which files a path stands for, and which reader each one needs."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath

from sortal.errors import InputError
from sortal.tables.csv_reader import CsvPart, csv_grid
from sortal.tables.documents import DocumentReader
from sortal.tables.json_reader import JsonPart
from sortal.tables.names import listed
from sortal.tables.nfe_reader import NfeReader, is_nfe
from sortal.tables.ocds_reader import OcdsReader, releases_path
from sortal.tables.own_outputs import repeated_outputs
from sortal.tables.parquet_reader import ParquetPart
from sortal.tables.part import Part, ReadOptions
from sortal.tables.unpacking import DOCUMENT_SUFFIXES, READABLE, File, is_table_name, plain_files
from sortal.tables.xlsx_reader import read_sheet, sheet_grid

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_MARKS = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"SQLite format", b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ", b"BZh9")
_DOCUMENT_READERS: dict[str, Callable[[ReadOptions], DocumentReader]] = {"nfe": NfeReader, "ocds": OcdsReader}
_log = logging.getLogger("sortal")


def files_in(path: Path, wanted: Sequence[str] = (), options: ReadOptions = ReadOptions()) -> list[Path]:  # noqa: B008
    """The path itself, or the tables in a folder and its subfolders, in order of name.

    An output of Sortal is left out if its rows are in the folder's other files, which `wanted` and `options` open.
    """
    if str(path) == "-":
        return [path]
    path = path.expanduser()
    with _readable(path):
        if not path.exists():
            raise InputError(f"There is no file {str(path)!r}. Check its name and folder.")
        if not path.is_dir():
            return [path]
        found = sorted(
            file
            for file in path.rglob("*")
            if is_table_name(file)
            and file.is_file()
            and not any(folder.startswith((".", "_")) for folder in file.relative_to(path).parent.parts)
        )
        listing = (File(file, str(file), file.suffix, among_others=True) for file in found)
        files = [file.path for file in _without_other_documents(listing, options)]
        repeated = repeated_outputs(files, partial(read_parts, wanted=wanted, options=options))
    if not files:
        raise InputError(f"The folder {path} holds no {READABLE} file. Name the files.")
    for file, reason in repeated.items():
        _log.info(f"Passed over {file}, an output of Sortal: {reason}. To read it, give its name.")
    return [file for file in files if file not in repeated]


def read_parts(paths: Sequence[Path], wanted: Sequence[str], options: ReadOptions) -> list[Part]:
    """The tables in some files and archives. All NF-e files make one table, and so do all OCDS files."""
    found: list[Part | DocumentReader] = []
    readers: dict[str, DocumentReader] = {}
    for path in paths:
        with _readable(path):
            for file in _without_other_documents(plain_files(path), options):
                kind = _format(file, options)
                if kind not in _DOCUMENT_READERS:
                    found.append(_part(file, kind, wanted, options))
                    continue
                if kind not in readers:
                    readers[kind] = _DOCUMENT_READERS[kind](options)
                    found.append(readers[kind])
                readers[kind].add(file)
    if not found:
        raise InputError(f"{paths[0]} holds no {READABLE} file. Unpack it to look.")
    return [one if isinstance(one, Part) else one.part() for one in found]


def raw_rows(path: str | Path, options: ReadOptions = ReadOptions()) -> list[list[str]]:  # noqa: B008
    """A small file as a rectangle of strings, titles and header included and empty rows left out."""
    path = files_in(Path(path))[0]
    with _readable(path):
        file = next(plain_files(path))
        match kind := _format(file, options):
            case "csv":
                rows = csv_grid(file, options)
            case "workbook":
                rows = sheet_grid(file, options)
            case _:
                rows = _part(file, kind, (), options).grid()
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows if any(cell.strip() for cell in row)]


def _without_other_documents(files: Iterable[File], options: ReadOptions) -> Iterator[File]:
    """Among the files of a folder or archive, XML and JSON are read only if they are NF-e or OCDS."""
    others = []
    for file in files:
        in_doubt = file.among_others and file.suffix in DOCUMENT_SUFFIXES
        if not in_doubt or (is_nfe(file) if file.suffix == ".xml" else _is_ocds(file, options)):
            yield file
        else:
            others.append(PurePath(file.name).name)
    if others:
        _log.warning(f"Passed over XML or JSON that is not NF-e or OCDS: {listed(others, 5)}.")


def _is_ocds(file: File, options: ReadOptions) -> bool:
    return releases_path(file, options) is not None


def _part(file: File, kind: str, wanted: Sequence[str], options: ReadOptions) -> Part:
    match kind:
        case "parquet":
            return ParquetPart(file)
        case "workbook":
            return read_sheet(file, wanted, options)
        case "json":
            return JsonPart(file, options)
        case "csv":
            return CsvPart(file, wanted, options)
    reader = _DOCUMENT_READERS[kind](options)
    reader.add(file)
    return reader.part()


def _format(file: File, options: ReadOptions) -> str:
    """The contents decide before the suffix does: exports are often misnamed, and standard input has no name."""
    start = file.start(64)
    if not start:
        raise InputError(f"{file.name} is empty. A table needs at least a row of column names.")
    if start.startswith(b"PAR1\x15") or file.suffix == ".parquet":
        return "parquet"
    if start.startswith(_WORKBOOK_MARKS):
        return "workbook"
    if is_nfe(file):
        return "nfe"
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if file.suffix in (".jsonl", ".ndjson", ".json") or re.match(rb'[\[\s]*\{\s*"', text):
        return "ocds" if _is_ocds(file, options) else "json"
    is_markup = file.suffix == ".xml" or text.startswith((b"<!doctype", b"<html", b"<?xml", b"<table"))
    if is_markup or start.startswith(_OTHER_MARKS):
        raise InputError(f"{file.name} is not a table that Sortal reads. Give a {READABLE} file.")
    return "csv"


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {str(path)[:200]}: {error.strerror or error}.") from error
