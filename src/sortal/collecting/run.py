"""One collection: its connection, its saved progress, and its account of what is missing."""

import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from tqdm import tqdm

from sortal.collecting.client import Client, CollectError, Unavailable
from sortal.collecting.fields import Fields
from sortal.collecting.services import PublicService
from sortal.collecting.state import State
from sortal.errors import InputError
from sortal.tables import open_output
from sortal.tables.databases import Into

T = TypeVar("T")
R = TypeVar("R")
Destination = str | Path | Into

_log = logging.getLogger("sortal")
MAX_FAILURES_IN_A_ROW = 5
_GAPS_SHOWN = 20
_OLDER_PROGRESS = (
    "An earlier Sortal saved some of these purchases, without what shows a tender to be published twice. "
    "To have those marked too, collect again."
)


@dataclass(frozen=True)
class Options:
    """How to collect. `pace` replaces each service's own seconds between requests, and `base_url` its host."""

    base_url: str | None = None
    pace: float | None = None
    retries: int = 6
    connections: int = 1  # Has no effect: requests are made one at a time.
    allow_missing: bool = False
    restart: bool = False
    exact: bool = False
    progress: bool = False

    def say(self, message: str) -> None:
        """Log how the run is going. With `progress`, a Python user sees it too."""
        with tqdm.external_write_mode(file=sys.stderr):
            _log.log(logging.WARNING if self.progress else logging.INFO, message)


@dataclass
class Collected:
    """The rows in each file that was written, counts of rows worth a remark, and what could not be had."""

    rows: dict[str, int] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    warnings: set[str] = field(default_factory=set)
    missing: list[str] = field(default_factory=list)


class Run:
    """What every source needs while it collects. Made by `open_run`."""

    def __init__(self, options: Options, client: Client, state: State) -> None:
        self.options = options
        self.client = client
        self.state = state
        self.result = Collected()
        self._failures_in_a_row = 0
        self._in_each = False

    def bar(self, title: str, total: int | None, unit: str, **settings: Any) -> Any:
        """A progress bar on standard error, redrawn seldom if that is a log."""
        delay, interval = (0.3, 0.2) if sys.stderr.isatty() else (2, 15)
        settings |= {"delay": delay, "mininterval": interval}
        hidden = not self.options.progress or self._in_each
        return tqdm(desc=title, total=total, unit=unit, disable=hidden, leave=False, **settings)

    def each(self, title: str, work: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
        """The result of each task, under one progress bar."""
        with self.bar(title, len(tasks), "", iterable=tasks) as bar:
            self._in_each = True
            try:
                return list(map(work, bar))
            finally:
                self._in_each = False

    def forecast(self, what: str, service: PublicService, requests: int, remark: str = "") -> None:
        """Say how long some requests will take at the least. The time that the replies take comes on top."""
        if requests:
            least = _duration(requests * self.client.pace(service))
            self.options.say(f"{what}: about {requests:,} requests, which take at least {least}. {remark}".strip())

    @contextmanager
    def noting_failure(self, what: str, may_be_withdrawn: bool = False) -> Iterator[None]:
        """Note a part that cannot be had and go on, unless the service seems to be down.

        A purchase `may_be_withdrawn`: withdrawn ones can give many a 404 in a row from a healthy service.
        """
        try:
            yield
        except Unavailable as error:
            self.result.missing.append(f"{what}: {error}")
            self._failures_in_a_row += not (may_be_withdrawn and error.status == 404)
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW and not self.options.allow_missing:
                raise CollectError(
                    f"The service seems to be down (`allow_missing=True` goes on regardless). "
                    f"Missing so far:{self.gaps()}"
                ) from error
        else:
            self._failures_in_a_row = 0

    def upgraded(self, saved: pa.Table, fields: Fields) -> pa.Table:
        """A saved table, with an empty column for each field that was not yet read in format 1."""
        for name, wanted in fields.items():
            if name not in saved.column_names:
                saved = saved.append_column(name, wanted.read(pa.nulls(len(saved), pa.string())))
                self.result.warnings.add(_OLDER_PROGRESS)
        return saved.select(list(fields))

    def write(self, path: Destination, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
        """Gather the tables on disk, and write the output only once it is known that nothing is missing."""
        spool, rows = str(self.state.files / "rows.arrow"), 0
        with pa.ipc.new_stream(spool, schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as gathered:
            for table in tables:
                gathered.write_table(table.select(schema.names).cast(schema))
                rows += len(table)
        if self.result.missing and not self.options.allow_missing:
            raise CollectError(
                f"Nothing was written, because these parts are missing:{self.gaps()}\n"
                f"`allow_missing=True` writes the {rows:,} rows that did arrive."
            )
        with open_output(path, exact=self.options.exact, rows=rows) as writer, pa.OSFile(spool) as stream:
            writer.write(schema.empty_table())
            for batch in pa.ipc.open_stream(stream):
                writer.write(batch)
        self.result.rows[str(path)] = rows
        self.result.counts["Cells escaped so as not to run as formulas"] += writer.escaped

    def gaps(self) -> str:
        """The parts that are missing, a line each."""
        missing = sorted(self.result.missing)
        more = [f"and {len(missing) - _GAPS_SHOWN:,} more"] if len(missing) > _GAPS_SHOWN else []
        return "".join(f"\n  {gap}" for gap in missing[:_GAPS_SHOWN] + more)


@contextmanager
def open_run(
    job: Mapping[str, object], outputs: Sequence[Destination], options: Options, inputs: Sequence[Path] = ()
) -> Iterator[Run]:
    """Start or resume a collection. Its progress lies beside the first output until nothing is missing."""
    for output in outputs:
        _check_output(output, inputs)
    folder = Path(f"{local_name(outputs[0], 'stdout')}.collecting").expanduser()
    try:
        with (
            closing(Client(options.base_url, options.pace, options.retries, options.say)) as client,
            closing(State(folder, {**job, "base_url": options.base_url}, options.restart)) as state,
        ):
            options.say(f"Resuming from {folder}." if state.resumed else f"Collecting. Progress is saved in {folder}.")
            yield (run := Run(options, client, state))
            for warning in sorted(run.result.warnings):
                _log.warning(f"Warning: {warning}")
            if not run.result.missing:
                state.remove()
    except CollectError as error:
        raise CollectError(f"{error}\nProgress is kept in {folder}: the same command fetches what is left.") from error
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot save progress in {folder}: {error.strerror or error}. "
            "Check that the disk has room, then repeat the command."
        ) from error


def local_name(output: Destination, for_stdout: str) -> Path:
    """The path that files beside an output are named after. For a database, its table's name in the working folder."""
    if isinstance(output, Into):
        return Path(re.sub(r"[^\w-]", "_", output.table) or "_")
    return Path(for_stdout if str(output) == "-" else output)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"


class _Abandon(Exception):
    """Abandons an output that was opened only to see that it can be."""


def _check_output(path: Destination, inputs: Sequence[Path]) -> None:
    if str(path) != "-":
        with suppress(_Abandon), open_output(path, inputs=inputs):
            raise _Abandon
