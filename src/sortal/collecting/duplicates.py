"""Tenders that were published twice, under two control numbers.

Some bodies publish a tender both on the platform that runs it and from a system of their own. The two copies have the
same CNPJ, year, tender number, modality and opening time. So can two tenders of a large body, whose units each number
their own from 1. `_are_copies` tells these cases apart.
"""

import re
from collections import defaultdict
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sortal.collecting.fields import Field, checksum, number
from sortal.collecting.items import first_of_each, joined_key

# Read from every purchase, under these names on Compras.gov.br or on PNCP.
TENDER_FIELDS = {
    "tender_number": Field("numeroCompra", optional=True),
    "opening": Field("dataAberturaProposta dataAberturaPropostaPncp", optional=True),
    "subject": Field("objetoCompra", checksum, optional=True),
    "estimated_total": Field("valorTotalEstimado", number, optional=True),
    "awarded_total": Field("valorTotalHomologado", number, optional=True),
}
_WITHDRAWN = re.compile("revogad|anulad|exclu[ií]d", re.IGNORECASE)


class _Tender(NamedTuple):
    pncp_id: str | None
    cnpj: str | None
    unit_code: str | None
    modality: str | None
    purchase_status: str | None
    tender_number: str | None
    opening: str | None
    subject: int | None
    estimated_total: float | None
    awarded_total: float | None
    platform: int | None = None  # Only PNCP has several.


class DuplicateTenders:
    """Marks all copies of a tender but one, over the tables of a whole run."""

    def __init__(self) -> None:
        self._counted = defaultdict[tuple[object, ...], list[_Tender]](list)
        self._copies: set[str] = set()

    def mark(self, items: pa.Table) -> pa.Array:
        """For each item, whether its tender is a copy. Of copies that come together, one with awards is counted."""
        if "tender_number" not in items.column_names:  # Tenders under the former law.
            return pa.repeat(False, len(items))
        columns = [name for name in _Tender._fields if name in items.column_names]
        purchases = first_of_each(items.select(columns), "pncp_id").to_pylist()
        for tender in sorted((_Tender(**row) for row in purchases), key=lambda tender: not tender.awarded_total):
            # A withdrawn tender is not counted anyway, so it must not take the place of its copy.
            if not (tender.pncp_id and tender.tender_number) or _WITHDRAWN.search(tender.purchase_status or ""):
                continue
            alike = self._counted[_key(tender.pncp_id, tender.tender_number, tender)]
            if any(other.pncp_id == tender.pncp_id for other in alike):
                continue
            if any(_are_copies(tender, other) for other in alike):
                self._copies.add(tender.pncp_id)
            else:
                alike.append(tender)
        return pc.is_in(joined_key(items, "pncp_id"), pa.array(list(self._copies), pa.string()))


def _key(pncp_id: str, tender_number: str, tender: _Tender) -> tuple[object, ...]:
    """What copies share. A control number ends with its year, and `90120/2025` is the tender number `90120`."""
    year = pncp_id[-4:]
    return tender.cnpj, year, tender_number.removesuffix(f"/{year}").lstrip("0"), tender.modality, tender.opening


def _are_copies(one: _Tender, other: _Tender) -> bool:
    """For two tenders with the same key. Direct purchases have no opening time, and must agree in subject and value."""
    if one.opening and (one.platform != other.platform or one.unit_code == other.unit_code):
        return True
    return bool(one.estimated_total) and (one.subject, one.estimated_total) == (other.subject, other.estimated_total)
