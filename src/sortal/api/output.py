"""Where a function's table goes: streamed to the file named by `output`, or else returned in memory."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.tables import Source, Writer, open_output
from sortal.tables.databases import Into
from sortal.tables.files import files_in
from sortal.tables.own_outputs import quietly

Output = str | Path | Into | None
_log = logging.getLogger("sortal")


@dataclass(frozen=True)
class Written:
    """What a function returns in place of a table when it is given an `output`."""

    output: str
    rows: int
    summary: dict[str, Any] = field(default_factory=dict)  # The run's counts and findings, as JSON values.


class TableOutput:
    """Takes a result a batch at a time. Made by `table_output`."""

    def __init__(self, output: Output, source: Source | None, writer: Writer | None) -> None:
        self._output, self._source, self._writer = output, source, writer
        self._kept: list[pa.Table] = []

    def write(self, rows: pa.RecordBatch | pa.Table) -> None:
        if self._writer:
            self._writer.write(rows)
        else:
            self._kept.append(pa.table(rows))

    def result(self, summary: dict[str, Any] | None = None) -> Any:
        """A `Written` if there is an output. Otherwise the rows, as the kind of table that the user gave."""
        if self._writer:
            return Written(str(self._output), self._writer.rows, summary or {})
        table = pa.concat_tables(self._kept)
        return self._source.give_back(table) if self._source else table


@contextmanager
def table_output(
    output: Output,
    source: Source | None = None,
    *,
    exact: bool = False,
    inputs: Sequence[Any] = (),
    rows: int | None = None,
) -> Iterator[TableOutput]:
    """Open an output before the work starts, so that a bad one is refused at once.

    `inputs` are the call's other arguments that may name files, none of which the output may replace.
    `rows` is how many rows will be written, if not as many as `source` has.
    """
    if output is None:
        yield TableOutput(None, source, None)
        return
    with open_output(output, source, exact=exact, inputs=input_files(*inputs), rows=rows) as writer:
        yield TableOutput(output, source, writer)
    _log.info(f"Wrote {writer.rows:,} rows to {'standard output' if str(output) == '-' else output}.")
    if writer.escaped:
        _log.info(
            f"Escaped {writer.escaped:,} cells that a spreadsheet would run as formulas; `exact=True` leaves them."
        )


def same_place(*outputs: Output) -> bool:
    """Whether two of these outputs are the same file or table."""
    places = [
        output if isinstance(output, Into) else Path(output).expanduser().resolve() for output in filter(None, outputs)
    ]
    return len(set(places)) < len(places)


def input_files(*arguments: Any) -> list[Path]:
    """The files that some arguments name. An argument that is no path, such as a frame or "hs", names none."""
    items = (item for given in arguments for item in (given if isinstance(given, list | tuple) else [given]))
    paths = (Path(item).expanduser() for item in items if isinstance(item, str | os.PathLike))
    with quietly():  # What a folder passes over is said when it is read.
        return [file for path in paths if os.path.exists(path) for file in files_in(path)]  # noqa: PTH110 - never raises
