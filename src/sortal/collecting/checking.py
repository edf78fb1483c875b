"""`collect check`: one request to each service, whose reply is read as a collection would read it."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from sortal.collecting import catalogues, compras, portal
from sortal.collecting.client import Client, CollectError, check_status
from sortal.collecting.fields import from_records, from_strings
from sortal.collecting.paging import PagedList
from sortal.collecting.run import Options
from sortal.collecting.scope import Scope
from sortal.collecting.services import COMPRAS, FILES, FILES_ROOT, PNCP_DETAILS, PNCP_SEARCH, SISCOMEX, PublicService
from sortal.errors import InputError
from sortal.tables import open_table

_DAYS = date(2025, 3, 1), date(2025, 3, 10)  # Long enough ago for every service to have them.
_DIRECT_PURCHASE = 8  # A modality that is used every day.
_SMALLEST_PAGE = 10


class ServiceCheck(NamedTuple):
    """Whether a collection can use a service, and a sentence that says what was found."""

    service: str
    ok: bool
    finding: str


def check(*, options: Options = Options()) -> list[ServiceCheck]:  # noqa: B008
    """Ask each service once, with no retries. Nothing is kept."""
    with closing(Client(options.base_url, options.pace, 0, options.say)) as client:
        probes = _Probes(client)
        return [
            _checked(COMPRAS, probes.federal_items),
            _checked(FILES, probes.file),
            _checked(PNCP_SEARCH, probes.purchases),
            _checked(PNCP_DETAILS, probes.details),
            _checked(SISCOMEX, lambda warnings: catalogues.ncm_rows(client, warnings)),
        ]


def _checked(service: PublicService, probe: Callable[[set[str]], pa.Table]) -> ServiceCheck:
    warnings: set[str] = set()
    try:
        records = probe(warnings)
    except (CollectError, InputError) as error:
        return ServiceCheck(service.name, False, str(error))
    if not len(records):
        return ServiceCheck(service.name, False, "It answered with no records, so its fields could not be compared.")
    finding = " ".join(sorted(warnings)) or f"The {records.num_columns} fields that Sortal reads are as expected."
    return ServiceCheck(service.name, True, finding)


class _Probes:
    """Each method makes one request, and notes the optional fields that are absent in `warnings`."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._purchase: dict[str, str] | None = None

    def federal_items(self, warnings: set[str]) -> pa.Table:
        return self._first_page(compras.item_list(*_DAYS), warnings)

    def file(self, warnings: set[str]) -> pa.Table:
        """CATSER, the smallest of the files."""
        url = self._client.url(FILES, FILES_ROOT + "catalogo_cnbs/catser.csv")

        def download() -> bytes:
            check_status(reply := self._client.http.get(url))
            return reply.content

        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "catser.csv")).write_bytes(self._client.retrying(FILES, url, download))
            return from_strings(open_table(path).read(), catalogues.SERVICE, url, warnings)

    def purchases(self, warnings: set[str]) -> pa.Table:
        found = self._first_page(portal.purchase_list(Scope(*_DAYS), *_DAYS, _DIRECT_PURCHASE), warnings)
        self._purchase = next(iter(found.to_pylist()), None)
        return found

    def details(self, warnings: set[str]) -> pa.Table:
        """The items of a purchase that the search gave, or else the list of modalities."""
        if self._purchase:
            return self._first_page(portal.item_list(self._purchase), warnings)
        url = self._client.url(PNCP_DETAILS, portal.MODALITIES_PATH)
        return from_records(self._client.json(PNCP_DETAILS, url) or [], portal.MODALITY, url, warnings)

    def _first_page(self, paged: PagedList, warnings: set[str]) -> pa.Table:
        url = self._client.url(paged.service, paged.path, paged.page_query(1, _SMALLEST_PAGE))
        return paged.parse(self._client.json(paged.service, url), url, warnings)
