"""What helps a reviewer to judge a card: the most similar rows of the table, and the other cells of the card's row."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sortal.core import Array, KeyTable, folding_table, split_words
from sortal.reviewing.table import ReviewTable
from sortal.tables.cells import strings_of

_MOST_INDEXED = 300_000
_LEAST_COSINE = 0.2
_MOST_COLUMNS = 12
_FIRST_ROLES = ("buyer", "supplier", "unit", "quantity", "unit_price", "amount", "date")


class SimilarTexts:
    """Cosine similarity of TF-IDF over words. Of a large table it indexes a random part, with all equal texts."""

    def __init__(self, table: ReviewTable) -> None:
        self._table, self._words = table, KeyTable()
        words = split_words(table.texts[:_MOST_INDEXED], folding_table())  # Entries are in the order of their hashes.
        ids = self._words.add(words.hashes)[0]
        shape = len(words.row_starts) - 1, self._words.size
        vectors = csr_array((np.ones(len(ids), np.float32), ids, words.row_starts), shape)
        vectors.sum_duplicates()
        self._idf = np.log1p(shape[0] / np.bincount(vectors.indices)).astype(np.float32)
        vectors.data = self._idf[vectors.indices]
        vectors.data /= np.repeat(np.sqrt((vectors * vectors).sum(axis=1)), np.diff(vectors.indptr))
        self._by_word = vectors.tocsc()

    def nearest(self, entries: Array, most: int) -> Array:
        """The entries most like the first of these, without any of them. Its text under other labels comes first."""
        table, first = self._table, entries[0]
        ids = np.unique(self._words.find(split_words(table.texts[first].as_py(), folding_table()).hashes))
        ids, cosines = ids[ids >= 0], np.zeros(len(table), np.float32)
        cosines[: self._by_word.shape[0]] = self._by_word[:, ids] @ (self._idf[ids] / np.linalg.norm(self._idf[ids]))
        cosines[table.text_keys == table.text_keys[first]] = 2
        cosines[entries] = 0
        found = np.flatnonzero((cosines >= _LEAST_COSINE) & table.is_item)
        return found[np.lexsort((-table.rows[found], -cosines[found].round(3)))[:most]]


class OtherCells:
    """The user's other columns, for the first row of each entry. Buyer, unit, price and the like come first."""

    def __init__(self, table: ReviewTable) -> None:
        source, shown = table.source, {*table.text_columns, *table.headings.values()}
        usual = [name for role in _FIRST_ROLES for name in source.candidates(role)[:1]]
        names = [name for name in dict.fromkeys([*usual, *source.schema.names]) if name not in shown]
        names = [name for name in names if name != table.label_column or not table.has_labels][:_MOST_COLUMNS]
        is_first, start, parts = np.zeros(len(table.row_entries), bool), 0, []
        is_first[table.first_rows] = True
        for batch in source.batches(names) if names else ():
            parts.append(batch.filter(is_first[start : (start := start + len(batch))]))
        self._cells = pa.Table.from_batches(parts) if parts else pa.table({})
        self._places = (is_first.cumsum() - 1)[table.first_rows]

    def of(self, entry: int) -> dict[str, str]:
        """The filled cells, as text, by their headings."""
        row = self._cells.slice(self._places[entry], 1)
        cells = ((name, strings_of(row[name])[0].as_py()) for name in row.schema.names)
        return {name.strip(): cell for name, cell in cells if cell and cell.strip()}
