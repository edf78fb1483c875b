"""Term weights: inverse document frequency (IDF), times a decay with the distance from the head noun."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sortal.clustering.order import NounPosition
from sortal.clustering.terms import Terms
from sortal.core import Array, KeyTable, kernel

Matrix = Any  # A SciPy CSR array of float32.

_DECAY = 0.4  # A term's weight is multiplied by (1 + its distance from the noun) ** -_DECAY.
_NOUN_POWER = 0.1
_STOCK_PHRASE_PENALTY = 0.8  # The share of its weight that a word of a stock phrase loses.
_LEAST_NOUN_IDF = 2.0  # In a file of few kinds of item each noun is common, and plain IDF would discount it.


@dataclass(frozen=True)
class Vocabulary:
    """The terms that occur in two rows or more."""

    stems: KeyTable
    order: NounPosition
    term_weights: Array  # Each term's weight at the noun's place. The last, index -1, is for an unknown term.

    @staticmethod
    def learn(terms: Terms, repeats: Array, most: int) -> "Vocabulary":
        """From distinct texts, each of which stands for `repeats` rows. Only the `most` commonest terms are kept."""
        table = KeyTable()
        ids, _ = table.add(terms.stems)
        order = NounPosition.of(terms, ids)
        present = _vectors(terms.starts, ids, np.ones(len(ids), np.float32), table.size)
        rows = np.bincount(present.indices, np.repeat(repeats, np.diff(present.indptr)), table.size)
        kept = np.argsort(-rows, kind="stable")[: min(most, np.count_nonzero(rows > 1))]
        new_ids = np.full(table.size, -1)
        new_ids[kept] = np.arange(len(kept))

        def counted(some: Array) -> Array:
            return np.append(np.bincount(some, minlength=table.size)[kept], 0)

        as_noun = (counted(ids[order.distances(terms) == 0]) + 0.1) / (counted(ids) + 1)
        idf = _idf(np.maximum(counted(present.indices), 1) / (len(repeats) + 1), as_noun)
        term_weights = idf * (1 - _STOCK_PHRASE_PENALTY * np.append(order.stock_phrase_shares(terms, ids)[kept], 0))
        if order is NounPosition.LAST:  # A phrase's end is hard to find, so favour terms that often stand there.
            term_weights *= as_noun**_NOUN_POWER
        return Vocabulary(table.renumbered(new_ids, len(kept)), order, term_weights.astype(np.float32))

    def weights(self, terms: Terms) -> tuple[Array, Array]:
        """The id of each term, or -1, and its weight."""
        ids = self.stems.find(terms.stems)
        nearness = (1 + np.arange(256, dtype=np.float32)) ** -_DECAY
        return ids, self.term_weights[ids] * nearness[self.order.distances(terms)]

    def vectors(self, terms: Terms) -> Matrix:
        """A row for each text. It is normalised before unknown terms are dropped, so its norm may be below 1."""
        return _vectors(terms.starts, *self.weights(terms), self.stems.size)


def _idf(shares: Array, as_noun: Array) -> Array:
    """From the share of the texts that have each term, and the share of its uses that are at the noun's place."""
    idf: Array = np.maximum(-np.log(shares), _LEAST_NOUN_IDF * as_noun * np.minimum(1, 2 * (1 - shares)))
    return idf


def unit_rows(matrix: Matrix) -> Matrix:
    """The rows scaled to length one."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(lengths, 1e-9)) @ matrix, dtype=np.float32)


def sums_by(labels: Array, matrix: Matrix, count: int) -> Matrix:
    """The sum of the rows that have each label. Label -1 is none."""
    rows = np.flatnonzero(labels >= 0)
    return sparse.csr_array((np.ones(len(rows), np.float32), (labels[rows], rows)), (count, len(labels))) @ matrix


def _vectors(starts: Array, ids: Array, weights: Array, width: int) -> Matrix:
    return sparse.csr_array(_unit_vectors(starts, ids, weights, width), (len(starts) - 1, width))


@kernel
def _unit_vectors(starts: Array, ids: Array, weights: Array, width: int) -> tuple[Array, Array, Array]:
    """The values, columns and offsets of unit rows. A repeated term keeps its greatest weight."""
    values, columns = np.empty(len(ids), np.float32), np.empty(len(ids), np.int32)
    offsets, slots, count = np.zeros(len(starts), np.int32), np.full(width, -1), 0
    for row in range(len(starts) - 1):
        square = 1e-12
        for i in range(starts[row], starts[row + 1]):
            if ids[i] < 0:
                square += weights[i] ** 2
            elif slots[ids[i]] >= offsets[row]:
                values[slots[ids[i]]] = max(values[slots[ids[i]]], weights[i])
            else:
                slots[ids[i]], columns[count], values[count] = count, ids[i], weights[i]
                count += 1
        for j in range(offsets[row], count):
            square += values[j] ** 2
        for j in range(offsets[row], count):
            values[j] /= np.sqrt(square)
        offsets[row + 1] = count
    return values[:count], columns[:count], offsets
