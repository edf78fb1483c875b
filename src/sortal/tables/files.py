"""Which files a path stands for, and which reader each one needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sortal.errors import InputError
from sortal.tables.csv_reader import CsvPart, csv_grid
from sortal.tables.json_reader import JsonPart
from sortal.tables.parquet_reader import ParquetPart
from sortal.tables.part import Part, ReadOptions
from sortal.tables.unpacking import File, is_table_name, plain_files
from sortal.tables.xlsx_reader import read_sheet, sheet_grid

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_MARKS = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"SQLite format", b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ", b"BZh9")


def files_in(path: Path) -> list[Path]:
    """The path itself, or the tables in a folder and its subfolders, in order of name."""
    if str(path) == "-":
        return [path]
    path = path.expanduser()
    with _readable(path):
        if not path.exists():
            raise InputError(f"There is no file {str(path)!r}. Check its name and folder.")
        if not path.is_dir():
            return [path]
        files = sorted(
            file
            for file in path.rglob("*")
            if is_table_name(file)
            and file.is_file()
            and not any(folder.startswith((".", "_")) for folder in file.relative_to(path).parent.parts)
        )
    if not files:
        raise InputError(f"The folder {path} holds no CSV, TSV, Parquet, JSON Lines or XLSX file. Name the files.")
    return files


def parts_of(path: Path, wanted: Sequence[str], options: ReadOptions) -> list[Part]:
    """The table in a file, or the tables in an archive."""
    with _readable(path):
        return [_part(file, wanted, options) for file in plain_files(path)]


def raw_rows(path: str | Path, options: ReadOptions = ReadOptions()) -> list[list[str]]:  # noqa: B008
    """A small file as a rectangle of strings, titles and header included and empty rows left out."""
    path = files_in(Path(path))[0]
    with _readable(path):
        file = next(plain_files(path))
        match _format(file):
            case "csv":
                rows = csv_grid(file, options)
            case "workbook":
                rows = sheet_grid(file, options)
            case _:
                rows = _part(file, (), options).grid()
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows if any(cell.strip() for cell in row)]


def _part(file: File, wanted: Sequence[str], options: ReadOptions) -> Part:
    match _format(file):
        case "parquet":
            return ParquetPart(file)
        case "workbook":
            return read_sheet(file, wanted, options)
        case "json":
            return JsonPart(file, options)
        case _:
            return CsvPart(file, wanted, options)


def _format(file: File) -> str:
    """The contents decide before the suffix does: exports are often misnamed, and standard input has no name."""
    start = file.start(64)
    if not start:
        raise InputError(f"{file.name} is empty. A table needs at least a row of column names.")
    if start.startswith(b"PAR1\x15") or file.suffix == ".parquet":
        return "parquet"
    if start.startswith(_WORKBOOK_MARKS):
        return "workbook"
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if file.suffix in (".jsonl", ".ndjson", ".json") or text.startswith(b'{"'):
        return "json"
    if start.startswith(_OTHER_MARKS) or text.startswith((b"<!doctype", b"<html", b"<?xml", b"<table")):
        raise InputError(f"{file.name} is not a table that Sortal reads. Save it as CSV, XLSX, Parquet or JSON Lines.")
    return "csv"


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {str(path)[:200]}: {error.strerror or error}.") from error
