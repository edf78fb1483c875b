"""The catalogue item that is nearest to a text, among those under the node chosen for it."""

from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import Array, KeyTable, Words, folding_table, kernel, split_words
from sortal.model.labelled import Labelled
from sortal.scorers.sparse.features import stem_keys
from sortal.tables import ReadOptions, codes_of
from sortal.taxonomy import Taxonomy

_STEM_WEIGHT = 0.7


class NearestItems:
    """Cosine of TF-IDF over words and their stems. Call it with texts and their nodes, as `Choices.more` is."""

    def __init__(self, catalogue: Any, taxonomy: Taxonomy, options: ReadOptions = ReadOptions()) -> None:  # noqa: B008
        from scipy.sparse import csr_array

        table = Labelled.catalogue(catalogue, None, None, options)
        texts, nodes = table.read(taxonomy)
        order = np.argsort(nodes, kind="stable")
        self._taxonomy, self._nodes, self._texts = taxonomy, nodes[order], texts.take(order)
        self._codes = _item_codes(table, taxonomy)
        self._codes = None if self._codes is None else self._codes.take(order)
        self._terms = KeyTable()
        starts, keys, weights = _terms(split_words(self._texts, folding_table()))
        items = csr_array((weights, self._terms.add(keys)[0], starts), shape=(len(nodes), self._terms.size))
        items.sum_duplicates()
        self._rarities = np.append(np.log(1 + len(nodes) / np.bincount(items.indices)), 0).astype(np.float32)
        items.data = np.sqrt(items.data) * self._rarities[items.indices]
        items.data /= np.repeat(np.sqrt((items * items).sum(axis=1)), np.diff(items.indptr))
        self._postings = items.tocsc()

    def __call__(self, texts: pa.Array, nodes: Array) -> dict[str, pa.Array]:
        """`sortal_item` (the item's code, if the catalogue has a `code` column) and `sortal_item_text`."""
        starts, keys, weights = _terms(split_words(texts, folding_table()))
        terms, postings = self._terms.find(keys), self._postings
        bounds = np.searchsorted(self._nodes, np.where(nodes < 0, 0, [nodes, self._taxonomy.ends[nodes]]))
        rows = starts, terms, weights * self._rarities[terms]
        found = _nearest(
            rows, bounds[0], bounds[1], (postings.indptr, postings.indices, postings.data), len(self._nodes)
        )
        items = pa.array(found, mask=found < 0)
        named = {"sortal_item": self._codes, "sortal_item_text": self._texts}
        return {name: values.take(items).cast(pa.string()) for name, values in named.items() if values is not None}


def _item_codes(table: Labelled, taxonomy: Taxonomy) -> pa.Array | None:
    column = table.source.find("code")
    if column in (None, table.label):
        return None
    nodes_of, batches = table.resolver(taxonomy), table.source.batches([str(column), table.label])
    return pa.concat_arrays(
        [codes_of(batch.column(column)).filter(pa.array(nodes_of(batch) >= 0)) for batch in batches]
    )


def _terms(words: Words) -> tuple[Array, Array, Array]:
    keys = np.column_stack([words.hashes, stem_keys(words.letter_starts, words.letters).astype(np.uint64)])
    return 2 * words.row_starts, keys.ravel(), np.tile(np.array([1, _STEM_WEIGHT], np.float32), len(keys))


@kernel
def _nearest(rows: tuple[Array, ...], firsts: Array, ends: Array, postings: tuple[Array, ...], items: int) -> Array:
    (starts, terms, weights), (term_starts, holders, values) = rows, postings
    found, scores = np.empty(len(firsts), np.int32), np.zeros(items, np.float32)
    for row in range(len(found)):
        for i in range(starts[row], starts[row + 1] if ends[row] > firsts[row] else 0):
            at, end = term_starts[max(terms[i], 0)], term_starts[terms[i] + 1]
            high = end
            while at < high:
                middle = (at + high) // 2
                at, high = (middle + 1, high) if holders[middle] < firsts[row] else (at, middle)
            while at < end and holders[at] < ends[row]:
                scores[holders[at]] += weights[i] * values[at]
                at += 1
        found[row], best = -1, np.float32(0)
        for item in range(firsts[row], ends[row]):
            if scores[item] > best:
                found[row], best = item, scores[item]
            scores[item] = 0
    return found
