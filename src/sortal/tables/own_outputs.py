"""Sortal's own outputs among the files of an input folder: which of them would count a row twice.

Outputs carry no mark of their origin, and people sort them and save them again, so rows are compared by their cells.
"""

import logging
import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sortal.errors import InputError
from sortal.tables.cells import TEXT, literal, strings_of
from sortal.tables.names import fold
from sortal.tables.part import Part

PREFIX = "sortal_"  # Of every column that Sortal adds to a user's table.
_TOTALS_COLUMN = "subtree_rows"  # Only the table of totals beside a report has it.
_HEAD_BYTES = 1 << 18
_PROBES = 500  # The rows of each table that are looked for in the others.

ReadParts = Callable[[Sequence[Path]], list[Part]]


def is_result(names: Sequence[str]) -> bool:
    """Whether these are the columns of a user's table to which Sortal has added its own."""
    return any(name.startswith(PREFIX) for name in names)


def is_totals(names: Sequence[str]) -> bool:
    """Whether these are the columns of a report's table of totals."""
    return _TOTALS_COLUMN in names


def added_later(names: Sequence[str]) -> list[str]:
    """The columns that a person added to a result. Sortal ends a user's table with its own columns."""
    last = max((index for index, name in enumerate(names) if name.startswith(PREFIX)), default=0)
    return list(names[last + 1 :]) if last else []


@contextmanager
def quietly() -> Iterator[None]:
    """Drop the readers' messages about files that are only being looked at."""
    log, drop = logging.getLogger("sortal"), lambda _record: False
    log.addFilter(drop)
    try:
        yield
    finally:
        log.removeFilter(drop)


def repeated_outputs(files: Sequence[Path], read: ReadParts) -> dict[Path, str]:
    """The outputs to pass over, each with the reason."""
    if len(files) < 2:
        return {}
    with quietly():
        outputs = {file: parts[0] for file in files if _names_own_column(file) and (parts := _parts([file], read))}
        totals = [file for file, part in outputs.items() if is_totals(part.schema.names)]
        results = {file: part for file, part in outputs.items() if file not in totals and is_result(part.schema.names)}
        sources = [file for file in files if file not in results and file not in totals]
        repeated = dict.fromkeys(totals if sources or results else (), "it holds a report's totals")
        if results and (sources or len(results) > 1):
            changed = max((file.stat().st_mtime for file in sources), default=0)
            for file in _repeating(results, _parts(sources, read) if sources else [], changed):
                repeated[file] = "its rows are in the folder's other files"
    return repeated


def _parts(files: Sequence[Path], read: ReadParts) -> list[Part]:
    """None for files that cannot be read: the run itself will say why."""
    with suppress(InputError):
        return read(files)
    return []


def _names_own_column(file: Path) -> bool:
    """A quick look at the start of a file, which spares reading every workbook of the folder twice."""
    suffix, head = file.suffix.lower(), b""
    with suppress(OSError, zipfile.BadZipFile, pa.ArrowException):
        if suffix == ".parquet":
            head = " ".join(pq.read_schema(file).names).encode()
        elif suffix == ".xlsx":
            with zipfile.ZipFile(file) as book:
                names = {"xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"} & set(book.namelist())
                head = b"".join(book.open(name).read(_HEAD_BYTES) for name in names)
        elif suffix not in (".xml", ".json", ".zip"):
            with pa.input_stream(file) as stream:
                head = stream.read(_HEAD_BYTES).replace(b"\0", b"")  # Without its zero bytes, UTF-16 reads as ASCII.
    return PREFIX.encode() in head or _TOTALS_COLUMN.encode() in head


def _repeating(results: dict[Path, Part], sources: list[Part], sources_changed: float) -> Iterator[Path]:
    """The results whose rows are in the sources, or in a result that is kept: a larger one, or else a later one."""
    columns = {fold(name) for part in results.values() for name in _input_columns(part)}
    probes = {part: _probes(part, columns) for part in [*sources, *results.values()]}
    all_probes = pa.array(list(set[str]().union(*probes.values())), TEXT)
    in_sources = set[str]().union(*(_found(part, columns, all_probes) for part in sources))
    in_kept = set(in_sources)
    for file in sorted(
        results, key=lambda f: (results[f].rows, len(results[f].schema), f.stat().st_mtime), reverse=True
    ):
        part, own = results[file], probes[results[file]]
        share = len(own & in_sources) / max(len(own), 1)
        # A source that was edited after the result was written explains the rows that differ.
        if (own and own <= in_kept) or (share > 0.5 and sources_changed > file.stat().st_mtime):
            yield file
            continue
        held = _found(part, columns, all_probes)
        if whole := next((source for source in sources if probes[source] and probes[source] <= held), None):
            raise InputError(
                f"{file} is an output of Sortal that holds the rows of {whole.name} and other rows too, so the folder "
                "would count some twice. Name the files to read, or move one of the two out of the folder."
            )
        if share >= 0.9:  # Someone has corrected a few of the result's cells.
            yield file
        else:
            in_kept |= held


def _input_columns(part: Part) -> list[str]:
    later = added_later(part.schema.names)
    return [name for name in part.schema.names if not name.startswith(PREFIX) and name not in later]


def _probes(part: Part, columns: set[str]) -> set[str]:
    """Some rows, spread evenly over a table."""
    step = max(1, math.ceil(part.rows / _PROBES))
    return {key for keys in _row_keys(part, columns, step) for key in keys.to_pylist()}


def _found(part: Part, columns: set[str], probes: pa.Array) -> set[str]:
    """Those of the probes that a table holds."""
    hits = (keys.filter(pc.is_in(keys, probes)).unique() for keys in _row_keys(part, columns))
    return {key for keys in hits for key in keys.to_pylist()}


def _row_keys(part: Part, columns: set[str], step: int = 1) -> Iterator[pa.Array]:
    """Every `step`-th row as one string, which is the same in whichever format and column order it was saved."""
    names = sorted((name for name in _input_columns(part) if fold(name) in columns), key=fold)
    for table in part.tables(names) if names else ():
        rows = table.select(names)[::step]
        cells = (pc.utf8_trim(strings_of(column), "' \t") for column in rows.columns)
        keys = pc.binary_join_element_wise(*cells, literal(""), literal("\x1f"), null_handling="replace")
        keys = pc.replace_substring(pc.ascii_lower(keys), ",", ".")
        # Empty cells go, and so do the zeros that end a fraction, and then all decimal and thousands marks.
        keys = pc.replace_substring_regex(keys, r"(?:\.0*|(\.\d*[1-9])0*)?\x1f+", "\\1\x1f")
        yield pc.utf8_ltrim(pc.replace_substring(keys, ".", ""), "\x1f")
