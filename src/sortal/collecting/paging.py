"""Paged lists, read until they are shown to be whole.

A list can grow, shrink or change order while it is read. So its records are counted against the total that the
service states, and a list that does not add up is read again with other page boundaries.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from sortal.collecting.client import COMPRAS, PNCP, Query, Unavailable
from sortal.collecting.fields import Fields, changed_error, from_records, stacked
from sortal.collecting.run import Run

SWEEPS = 3
_TOTAL = "totalRegistros"

Identities = Counter[tuple[object, ...]]


@dataclass(frozen=True)
class PagedList:
    """A paged list. Its records lie under the key `records`, or else each page is a bare list of `total` in all."""

    what: str
    path: str
    query: Query
    fields: Fields
    identity: Sequence[str]
    host: str = COMPRAS
    records: str | None = "resultado"
    page_size: int = 500
    may_be_unknown: bool = False  # If the service calls the query invalid, there is no such list.
    total: int | None = None


@dataclass
class _Sweep:
    """One reading of a list from its first page to its last."""

    pages: list[pa.Table] = field(default_factory=list)
    total: int | None = None
    total_is_stable: bool = True

    @property
    def page_size(self) -> int:
        """The size that the service really uses, which may be less than was asked for."""
        return max(map(len, self.pages), default=0)


def read_list(run: Run, paged: PagedList) -> pa.Table:
    """The records of a list, some perhaps more than once. Whatever is missing is noted in the run."""
    reader = _Reader(run, paged)
    if (saved := run.state.get(reader.name)) is not None:
        return saved
    with run.noting_failure(paged.what, may_be_withdrawn=paged.records is None):
        run.state.put(reader.name, table := reader.read())
        run.state.forget(f"{reader.name} ")
        return table
    return stacked(reader.arrived, paged.fields)


class _Reader:
    def __init__(self, run: Run, paged: PagedList) -> None:
        self._run = run
        self._paged = paged
        self.name = run.client.url(paged.host, paged.path, paged.query)
        self.arrived: list[pa.Table] = []

    def read(self) -> pa.Table:
        sweeps: list[_Sweep] = []
        for attempt in range(SWEEPS):
            last = self._sweep(self._paged.page_size - 3 * attempt)
            sweeps = [sweep for sweep in [*sweeps, last] if sweep.total_is_stable and sweep.total == last.total]
            if sweeps and last.total is not None and self._found(sweeps) >= last.total:
                return stacked([page for sweep in sweeps for page in sweep.pages], self._paged.fields)
            if last.total_is_stable and any(self._confirms(earlier, last) for earlier in sweeps[:-1]):
                return stacked(last.pages, self._paged.fields)
        self._run.state.forget(f"{self.name} ")
        if not last.total_is_stable or last.total is None:
            raise Unavailable(f"{self.name}: the list changed each of the {SWEEPS} times that it was read")
        found = self._found(sweeps)
        raise Unavailable(f"{self.name}: {last.total - found:,} of its {last.total:,} records never came")

    def _found(self, sweeps: list[_Sweep]) -> int:
        """Equal records on one page count twice. On different pages they may be one record that moved."""
        found: Identities = Counter()
        for page in (page for sweep in sweeps for page in sweep.pages):
            for identity, count in self._identities([page]).items():
                found[identity] = max(found[identity], count)
        return found.total()

    def _confirms(self, earlier: _Sweep, last: _Sweep) -> bool:
        """Two readings that agree settle a list with no total, or one whose equal records lie on different pages."""
        records = self._identities(last.pages)
        if last.total is not None and (records.total() != last.total or earlier.page_size == last.page_size):
            return False
        return records == self._identities(earlier.pages)

    def _identities(self, pages: list[pa.Table]) -> Identities:
        columns = ([page[name].to_pylist() for name in self._paged.identity] for page in pages)
        return Counter(row for cells in columns for row in zip(*cells, strict=True))

    def _sweep(self, size: int) -> _Sweep:
        prefix = f"{self.name} {size} "
        self._check_saved(prefix, size)
        sweep = _Sweep()
        with self._run.bar(f"Fetching {self._paged.what}", None, " records") as bar:
            while not self._ended(sweep):
                name = f"{prefix}{len(sweep.pages) + 1}"
                page = self._run.state.once(name, lambda: self._full_page(sweep, size))
                total = _total_of(page)
                if sweep.pages and total != sweep.total:
                    sweep.total_is_stable = False
                    break
                sweep.pages.append(page.replace_schema_metadata(None))
                self.arrived.append(sweep.pages[-1])
                sweep.total = bar.total = total
                bar.update(len(page))
        return sweep

    def _ended(self, sweep: _Sweep) -> bool:
        if not sweep.pages:
            return False
        if sweep.total is None and len(sweep.pages) > 1 and sweep.pages[-1].equals(sweep.pages[-2]):
            raise Unavailable(f"{self.name}: every page is the same")
        if sweep.total is None or not sweep.page_size:
            return not len(sweep.pages[-1])
        return len(sweep.pages) * sweep.page_size >= sweep.total

    def _check_saved(self, prefix: str, size: int) -> None:
        """Pages from an earlier run hold only if the list has not moved under them since."""
        if number := self._run.state.count(prefix):
            saved, now = self._run.state.get(f"{prefix}{number}"), self._page(number, size)
            if _total_of(saved) != _total_of(now) or self._identities([saved]) != self._identities([now]):
                self._run.state.forget(prefix)

    def _full_page(self, sweep: _Sweep, size: int) -> pa.Table:
        """A page that is shorter than the total implies is asked for once more, and so is an empty list."""
        page = self._page(len(sweep.pages) + 1, size)
        expected = min(sweep.page_size, (sweep.total or 0) - len(sweep.pages) * sweep.page_size) if sweep.pages else 1
        return page if len(page) >= expected else self._page(len(sweep.pages) + 1, size)

    def _page(self, number: int, size: int) -> pa.Table:
        paged, client = self._paged, self._run.client
        url = client.url(paged.host, paged.path, {**paged.query, "pagina": number, "tamanhoPagina": size})
        reply = self._reply(url)
        records, total = reply or [], paged.total
        if paged.records:
            records, total = _records_and_total(reply, paged.records, url) if reply is not None else ([], 0)
        table = from_records(records, paged.fields, url, self._run.result.warnings)
        return table.replace_schema_metadata({} if total is None else {_TOTAL: str(total)})

    def _reply(self, url: str) -> object:
        try:
            return self._run.client.json(url, may_be_empty=self._paged.host == PNCP)
        except Unavailable as error:
            if not (self._paged.may_be_unknown and error.refused and error.status in (400, 422)):
                raise
            self._run.result.warnings.add(f"The service has no list of {self._paged.what}.")
            return None


def _records_and_total(reply: object, key: str, url: str) -> tuple[object, int]:
    """The records and the total. The count of pages is ignored: real replies give 0 pages for 3 records."""
    if not isinstance(reply, dict) or key not in reply:
        raise changed_error(url, f"the field {key!r} is absent")
    if not isinstance(reply.get(_TOTAL), int):
        raise changed_error(url, f"the field {_TOTAL!r} is absent or is not a whole number")
    return reply[key] or [], reply[_TOTAL]


def _total_of(page: pa.Table) -> int | None:
    total = (page.schema.metadata or {}).get(_TOTAL.encode())
    return None if total is None else int(total)
