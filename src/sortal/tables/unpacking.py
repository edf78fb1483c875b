"""Standard input, pipes, gzip and zip, as plain files that can be read more than once."""

import gzip
import shutil
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from sortal.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".xls", ".ods", ".gz", ".zip")
DOCUMENT_SUFFIXES = (".xml", ".json")
READABLE = "CSV, TSV, XLSX, Parquet, JSON Lines, NF-e or OCDS"
MAX_UNPACKED_BYTES = 1 << 30
MAX_PACKING_RATIO = 200
MAX_NESTING = 2


class File:
    """A plain file, and the name by which the user knows it."""

    def __init__(self, path: Path, name: str, suffix: str, among_others: bool = False) -> None:
        self.path = path
        self.name = name
        self.suffix = suffix.lower()
        self.among_others = among_others  # Whether it was found in a folder or archive, and not named by the user.

    def start(self, size: int) -> bytes:
        """The first bytes."""
        with self.path.open("rb") as stream:
            return stream.read(size)


def is_table_name(path: PurePath) -> bool:
    """Whether a file found in a folder or archive may be a table, and is not a note or a program's hidden file."""
    return path.suffix.lower() in TABLE_SUFFIXES + DOCUMENT_SUFFIXES and not path.name.startswith((".", "~$"))


def plain_files(path: Path) -> Iterator[File]:
    """The file itself, or temporary copies of what it holds."""
    if str(path) == "-":
        file = _copy(sys.stdin.buffer, "standard input", "")
    elif path.is_file():
        file = File(path, str(path), path.suffix)
    else:
        with path.open("rb") as pipe:
            file = _copy(pipe, str(path), path.suffix)
    limit = max(MAX_UNPACKED_BYTES, MAX_PACKING_RATIO * file.path.stat().st_size)
    try:
        yield from _unpacked(file, limit, MAX_NESTING)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{file.name} cannot be unpacked: it is damaged, cut short or locked by a password ({error}). "
            "Save or download it again."
        ) from error


def _unpacked(file: File, limit: int, nesting: int) -> Iterator[File]:
    start = file.start(4)
    if nesting and start.startswith(b"\x1f\x8b"):
        with gzip.open(file.path) as stream:
            inner = _copy(stream, file.name, PurePath(file.name.lower().removesuffix(".gz")).suffix, limit)
        yield from _unpacked(inner, limit, nesting - 1)
    elif start in (b"PK\x03\x04", b"PK\x05\x06"):
        yield from _unzipped(file, limit, nesting)
    else:
        yield file


def _unzipped(file: File, limit: int, nesting: int) -> Iterator[File]:
    with zipfile.ZipFile(file.path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise _too_large(file.name)
        names = sorted(name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name)
        if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(names):
            yield file  # A workbook.
            return
        alone = len(names) == 1  # Then it is the table, whatever its name.
        tables = [name for name in names if alone or is_table_name(PurePosixPath(name))]
        if not tables or not nesting:
            raise InputError(f"{file.name} holds no {READABLE} file. Unpack it to look.")
        for name in tables:
            with archive.open(name) as stream:
                inner = _copy(stream, f"{file.name}/{name}", PurePosixPath(name).suffix, limit)
            inner.among_others = not alone
            yield from _unpacked(inner, limit // len(tables), nesting - 1)


def _copy(stream: Any, name: str, suffix: str, limit: float = float("inf")) -> File:
    """A private copy, which is deleted with the last reference to it."""
    folder = tempfile.mkdtemp(prefix="sortal-")
    file = File(Path(folder, "table"), name, suffix)
    weakref.finalize(file, shutil.rmtree, folder, ignore_errors=True)
    with file.path.open("wb") as copy:
        while block := stream.read(1 << 20):
            if copy.tell() + len(block) > limit:
                raise _too_large(name)
            copy.write(block)
    return file


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB and {MAX_PACKING_RATIO} times its own size, "
        "which is the limit. If it is a real table, unpack it first or save it as CSV."
    )
