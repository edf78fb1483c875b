"""Rows that are no purchase of their own: cancelled items, sales, repeats, and a sheet's own totals."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.reporting.columns import row_hashes, rows_at
from sortal.tables import Source, codes_of, fold

# A row's line is the number of its node, or else one of these.
UNCODED, CANCELLED, SALE, REPEATED, PUBLISHED_TWICE, TOTAL = range(-1, -7, -1)
SET_ASIDE = {
    CANCELLED: "cancelled",
    SALE: "sale",
    REPEATED: "repeated",
    PUBLISHED_TWICE: "published_twice",
    TOTAL: "total_row",
}

_STATUS_COLUMNS = ("status", "item status", "situacao", "situacao item", "situacaoCompraItemNome", "purchase_status")
_CANCELLED = re.compile(
    r"\b(cancel+ed|cancelad|annul+ed|anulad|revoked|revogad|failed|fracassad|desert[oa]\b|void|deleted|excluid)"
)
# Words that make a cancellation partial or undone wherever they stand, and words that do so only before it.
_NOT_WHOLLY = re.compile(
    r"\b(parcial|partial|partly|parte\b|part\b|reinstated|reativad|restabelecid|revertid|reversed|retried"
    r"|(then|and|later) paid|depois pag|(?<![.,])\d\d?([.,]\d+)? ?%|(?P<some>\d+) (of|de) (?!(?P=some)\b)\d{1,3}\b)"
)
_NOT_IF_AFTER = re.compile(
    r"\b((nao|not|never|nunca|non|ser|be)( \w+){0,2} ?-?$|un-$|after|apos|saldo|balance|remain|restante"
    r"|(?<!nao )(?<!not )(paid|pag[oa]|delivered|entregue)\b)"
)
_SALE = re.compile(r"\bleilao")
_YES = re.compile(r"true|yes|sim|verdadeiro|s|y|1")


def is_cancelled(status: str) -> bool:
    """Whether a status, in lower case and without accents, says that the whole item was cancelled or failed."""
    found = _CANCELLED.search(status)
    return bool(found and not _NOT_WHOLLY.search(status) and not _NOT_IF_AFTER.search(status[: found.start()]))


class StatusColumns:
    """The columns in which a row itself says whether it counts."""

    def __init__(self, source: Source, statuses: Sequence[str]) -> None:
        named = [source.column("status", name) for name in statuses]
        self.statuses = named or list(filter(None, map(source.find, _STATUS_COLUMNS)))
        self._modality = source.first(("modality", "modalidade"))
        self._registration = source.first(("price_registration", "srp"))
        self._duplicate = source.find("duplicate_tender")

    def cancelled(self, batch: pa.RecordBatch) -> Array:
        return _where(batch, self.statuses, is_cancelled)

    def ceilings(self, batch: pa.RecordBatch) -> Array:
        """The rows that only registered a price."""
        return _where(batch, [self._registration], _YES.fullmatch)

    def reasons(self, batch: pa.RecordBatch, cancelled: Array) -> Array:
        """Why each row is set aside, or 0."""
        twice, sold = _where(batch, [self._duplicate], _YES.fullmatch), _where(batch, [self._modality], _SALE.search)
        return np.select([twice, cancelled, sold], [PUBLISHED_TWICE, CANCELLED, SALE])


def _where(batch: pa.RecordBatch, columns: Sequence[str | None], test: Callable[[str], object]) -> Array:
    """The rows in which one of the columns passes a test, in lower case and without accents."""
    found = np.zeros(len(batch), np.bool_)
    for column in filter(None, columns):
        cells = codes_of(batch[column]).dictionary_encode(null_encoding="encode")
        passed = [bool(value and test(fold(value))) for value in cells.dictionary.to_pylist()]
        found |= np.array(passed, np.bool_)[cells.indices.to_numpy()]
    return found


class RepeatFinder:
    """Finds the rows that a later row repeats, which counts as the more recent. It keeps a hash of each row's id."""

    def __init__(self, source: Source, ids: Sequence[str]) -> None:
        self._source = source
        self.ids = [source.column("id", name) for name in ids]
        if not ids and all(map(source.find, ("item_id", "purchase_id", "buyer"))):
            self.ids = [source.column("item_id"), source.column("buyer")]
        # In other tables an id may name a product, or start again in each file, so only whole copies are repeats.
        self.loose_id = None if self.ids else source.first(("item id", "id item", "id"))
        self._hashes = [np.empty(0, np.int64)]

    def add(self, batch: pa.RecordBatch) -> None:
        if columns := self.ids or list(filter(None, [self.loose_id])):
            has_id = codes_of(batch[columns[0]]).is_valid().to_numpy(zero_copy_only=False)
            self._hashes.append(np.where(has_id, row_hashes(batch, columns), 0))

    def finish(self) -> tuple[Array, Array]:
        """The repeated rows, and the rows that share a loose id but differ otherwise. Both are in order."""
        ids, self._hashes = np.concatenate(self._hashes), []
        rows = _shared(ids)
        if self.ids or not len(rows):
            return rows[~_is_last(ids[rows])], rows[:0]
        own = [name for name in self._source.schema.names if not name.startswith("sortal_")]
        last = _is_last(np.concatenate([row_hashes(some, own) for some in rows_at(self._source, rows, own)]))
        return rows[~last], rows[last][_shared(ids[rows[last]])]


def _shared(hashes: Array) -> Array:
    """The positions of the hashes that occur more than once. Zero stands for none."""
    ordered = np.sort(hashes)
    twice = np.unique(ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)])
    del ordered
    return np.flatnonzero(np.concatenate([np.isin(some, twice) for some in np.array_split(hashes, 16)]))


def _is_last(hashes: Array) -> Array:
    last = np.zeros(len(hashes), np.bool_)
    last[len(hashes) - 1 - np.unique(hashes[::-1], return_index=True)[1]] = True
    return last
