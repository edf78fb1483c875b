"""Paged lists, read until they are shown to be whole.

A list can grow or shrink while it is read. Its order is not stable either, so one sweep through its pages may give
some records twice and miss others. And it may truly hold a record twice, which then counts twice in its stated total.
So a list whose distinct records fall short of the total is swept again, with other page boundaries: see `_is_whole`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from sortal.collecting.client import Query, Unavailable
from sortal.collecting.fields import Fields, changed_error, from_records, stacked
from sortal.collecting.run import Run
from sortal.collecting.services import COMPRAS, PublicService

FEWEST_TRIES, MOST_SWEEPS = 3, 10
_TOLERATED_MISSES = 0.01  # The expected number of records that every sweep has missed, below which sweeping stops.
_LONG_LIST = 20  # Pages. The time that a longer list will take is announced.
_TOTAL = "totalRegistros"

Identities = Counter[tuple[object, ...]]


@dataclass(frozen=True)
class PagedList:
    """A paged list. Its records lie under the key `records`, or else each page is a bare list of `total` in all."""

    what: str
    path: str
    query: Query
    fields: Fields
    identity: Sequence[str]  # The fields that tell one record from another.
    service: PublicService = COMPRAS
    records: str | None = "resultado"
    page_size: int = 500
    may_be_unknown: bool = False  # If the service calls the query invalid, there is no such list.
    total: int | None = None

    def identities(self, page: pa.Table) -> Identities:
        return Counter(zip(*(page[name].to_pylist() for name in self.identity), strict=True))

    def page_query(self, number: int, size: int) -> Query:
        return {**self.query, "pagina": number, "tamanhoPagina": size}

    def parse(self, reply: object, url: str, warnings: set[str]) -> pa.Table:
        """A page's records, with the list's total in the table's metadata."""
        records, total = reply or [], self.total
        if self.records:
            records, total = _records_and_total(reply, self.records, url) if reply is not None else ([], 0)
        table = from_records(records, self.fields, url, warnings)
        return table.replace_schema_metadata({} if total is None else {_TOTAL: str(total)})


@dataclass
class _Sweep:
    """One reading of a list from its first page to its last."""

    paged: PagedList
    pages: list[pa.Table] = field(default_factory=list)
    total: int | None = None
    total_is_stable: bool = True

    @property
    def page_size(self) -> int:
        """The size that the service really uses, which may be less than was asked for."""
        return max(map(len, self.pages), default=0)

    @cached_property
    def counts(self) -> Identities:
        """How often each record came. A page that only repeats the one before it is not counted."""
        counts: Identities = Counter()
        for number, page in enumerate(self.pages):
            if not number or not page.equals(self.pages[number - 1]):
                counts.update(self.paged.identities(page))
        return counts

    @property
    def is_whole(self) -> bool:
        """Whether it has as many records as were stated, none of them on two pages."""
        on_pages = sum(len(self.paged.identities(page)) for page in self.pages)
        return self.total is not None and self.counts.total() >= self.total and on_pages == len(self.counts)


def read_list(run: Run, paged: PagedList) -> pa.Table:
    """The records of a list, some perhaps more than once. Whatever is missing is noted in the run."""
    reader = _Reader(run, paged)
    if (saved := run.state.get(reader.name)) is not None:
        return run.upgraded(saved, paged.fields)
    with run.noting_failure(paged.what, may_be_withdrawn=paged.records is None):
        run.state.put(reader.name, table := reader.read())
        run.state.forget(f"{reader.name} ")
        return table
    return stacked(reader.arrived, paged.fields)


def _seen(sweeps: list[_Sweep]) -> set[tuple[object, ...]]:
    return {identity for sweep in sweeps for identity in sweep.counts}


def _is_whole(sweeps: list[_Sweep]) -> bool:
    """Whether some sweeps of a list, which all state the same total, have every record between them.

    If the distinct records fall short of the total, three things must hold. The last sweep brought no new record.
    It is unlikely that every sweep missed one, judging by the share that each missed. And the records that came more
    than once in two sweeps of full length, and so are true repeats, make up the difference.
    """
    last, seen = sweeps[-1], _seen(sweeps)
    if last.is_whole or (last.total is not None and len(seen) >= last.total):
        return True
    if len(sweeps) < 2 or seen != _seen(sweeps[:-1]):
        return False
    if last.counts == sweeps[-2].counts:
        # With the same page boundaries, two equal sweeps could have the same gaps.
        if last.total is not None and last.page_size == sweeps[-2].page_size:
            return False
    else:
        missed = 1 - sum(len(sweep.counts) for sweep in sweeps) / (len(sweeps) * len(seen))
        if len(seen) * missed ** len(sweeps) > _TOLERATED_MISSES:
            return False
    if last.total is None:
        return True
    full = [sweep for sweep in sweeps if sweep.counts.total() >= last.total]
    copies = (sorted(sweep.counts[identity] for sweep in full)[-2] for identity in seen)
    return len(full) >= 2 and sum(max(count, 1) for count in copies) >= last.total


class _Reader:
    def __init__(self, run: Run, paged: PagedList) -> None:
        self._run = run
        self._paged = paged
        self.name = run.client.url(paged.service, paged.path, paged.query)
        self.arrived: list[pa.Table] = []

    def read(self) -> pa.Table:
        sweeps: list[_Sweep] = []
        for attempt in range(MOST_SWEEPS):
            last = self._sweep(self._paged.page_size - 3 * attempt)
            sweeps = [sweep for sweep in [*sweeps, last] if sweep.total_is_stable and sweep.total == last.total]
            if sweeps and _is_whole(sweeps):
                records = stacked([page for sweep in sweeps for page in sweep.pages], self._paged.fields)
                return records.group_by(records.column_names, use_threads=False).aggregate([]) if attempt else records
            is_stuck = not last.total_is_stable or (len(sweeps) > 1 and last.counts == sweeps[-2].counts)
            if is_stuck and attempt + 1 >= FEWEST_TRIES:
                break
        self._run.state.forget(f"{self.name} ")
        if not last.total_is_stable or last.total is None:
            raise Unavailable(f"{self.name}: the list kept changing while it was read")
        raise Unavailable(f"{self.name}: {last.total - len(_seen(sweeps)):,} of its {last.total:,} records never came")

    def _sweep(self, size: int) -> _Sweep:
        prefix = f"{self.name} {size} "
        self._check_saved(prefix, size)
        sweep = _Sweep(self._paged)
        with self._run.bar(f"Fetching {self._paged.what}", None, " records") as bar:
            while not self._ended(sweep):
                name = f"{prefix}{len(sweep.pages) + 1}"
                page = self._run.state.once(name, lambda: self._full_page(sweep, size))
                total = _total_of(page)
                if sweep.pages and total != sweep.total:
                    sweep.total_is_stable = False
                    break
                sweep.pages.append(self._run.upgraded(page, self._paged.fields).replace_schema_metadata(None))
                self.arrived.append(sweep.pages[-1])
                sweep.total = bar.total = total
                bar.update(len(page))
                if len(sweep.pages) == 1 and len(page) and (pages := (total or 0) // len(page)) > _LONG_LIST:
                    again = " again" if size < self._paged.page_size else ""
                    self._run.forecast(f"Fetching {self._paged.what}{again}", self._paged.service, pages)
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
        """Keep the pages that an earlier run saved only if the service's list has not changed since."""
        if number := self._run.state.count(prefix):
            saved, now = self._run.state.get(f"{prefix}{number}"), self._page(number, size)
            if _total_of(saved) != _total_of(now) or self._paged.identities(saved) != self._paged.identities(now):
                self._run.state.forget(prefix)

    def _full_page(self, sweep: _Sweep, size: int) -> pa.Table:
        """A page that is shorter than the total implies is asked for once more, and so is an empty list."""
        page = self._page(len(sweep.pages) + 1, size)
        expected = min(sweep.page_size, (sweep.total or 0) - len(sweep.pages) * sweep.page_size) if sweep.pages else 1
        return page if len(page) >= expected else self._page(len(sweep.pages) + 1, size)

    def _page(self, number: int, size: int) -> pa.Table:
        url = self._run.client.url(self._paged.service, self._paged.path, self._paged.page_query(number, size))
        return self._paged.parse(self._reply(url), url, self._run.result.warnings)

    def _reply(self, url: str) -> object:
        try:
            return self._run.client.json(self._paged.service, url)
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
