"""Rows that are no purchase of their own: repeats, cancelled or failed items, and sales."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from sortal.reporting.spending_columns import Array, Column, column_of, combined, rows_at
from sortal.tables import Source, codes_of

# Where a row is counted, if not at a node.
UNCODED, CANCELLED, SALE, REPEATED = -1, -2, -3, -4
SET_ASIDE = {CANCELLED: "cancelled", SALE: "sale", REPEATED: "repeated"}

_STATUSES = ("status", "item status", "situacao", "situacao item", "situacaoCompraItemNome", "purchase_status")
_CANCELLED = re.compile(
    r"(?<!nao )(?<!not )\b(cancel+ed|cancelad|annul+ed|anulad|revoked|revogad|failed|fracassad|desert[oa]\b|void"
    r"|deleted|excluid)"
)
_SALE = re.compile(r"\bleilao")
_YES = re.compile(r"true|yes|sim|verdadeiro|s|y|1")


class Standing:
    """The columns that say whether a row counts, and what they say."""

    def __init__(self, source: Source, ids: Sequence[str], statuses: Sequence[str]) -> None:
        self._source = source
        self.ids = [source.column("id", name) for name in ids]
        if not ids and all(map(source.find, ("item_id", "purchase_id", "buyer"))):
            self.ids = [source.column("item_id"), source.column("buyer")]
        # In other tables an id may name a product, or start again in each file, so only whole copies are repeats.
        self.loose_id = None if self.ids else source.first(("item id", "id item", "id"))
        named = [source.column("status", name) for name in statuses]
        self.statuses = named or list(filter(None, map(source.find, _STATUSES)))
        self._modality = source.first(("modality", "modalidade"))
        self.registration = source.first(("price_registration", "srp"))

    @property
    def columns(self) -> list[str]:
        return [*self.ids, *self.statuses, *filter(None, [self.loose_id, self._modality, self.registration])]

    def reasons(self, columns: Mapping[str, Column], rows: int, keep_cancelled: bool) -> Array:
        """Why each row is set aside, or 0. Of the rows with one id the last counts, as the most recent."""
        reasons = np.zeros(rows, np.int8)
        if self._modality:
            reasons[columns[self._modality].where(_SALE.search)] = SALE
        if not keep_cancelled:
            reasons[self.cancelled(columns, rows)] = CANCELLED
        reasons[self._repeats(columns)] = REPEATED
        return reasons

    def cancelled(self, columns: Mapping[str, Column], rows: int) -> Array:
        found = np.zeros(rows, np.bool_)
        for name in self.statuses:
            found |= columns[name].where(_CANCELLED.search)
        return found

    def ceilings(self, columns: Mapping[str, Column], rows: int) -> Array:
        """The rows that only registered a price."""
        return columns[self.registration].where(_YES.fullmatch) if self.registration else np.zeros(rows, np.bool_)

    def sharing_an_id(self, columns: Mapping[str, Column], among: Array) -> Array:
        """Those of the rows whose loose id another of them has."""
        if not self.loose_id:
            return np.zeros_like(among)
        ids = columns[self.loose_id]
        shared: Array = among & ids.filled() & (np.bincount(ids.of_row, among)[ids.of_row] > 1)
        return shared

    def _repeats(self, columns: Mapping[str, Column]) -> Array:
        if self.ids:
            rows = np.flatnonzero(columns[self.ids[0]].filled())
            return _all_but_last(rows, [columns[name].of_row[rows] for name in self.ids])
        if not self.loose_id:
            return np.zeros(0, np.int64)
        rows = np.flatnonzero(self.sharing_an_id(columns, columns[self.loose_id].filled()))
        own = [name for name in self._source.schema.names if not name.startswith("sortal_")]
        cells = rows_at(self._source, rows, own).columns
        return _all_but_last(rows, [column_of(codes_of(column)).of_row for column in cells])


def _all_but_last(rows: Array, keys: list[Array]) -> Array:
    lasts = np.unique(combined(keys)[::-1], return_index=True)[1]
    return np.delete(rows, len(rows) - 1 - lasts)
