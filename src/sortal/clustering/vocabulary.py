"""What a sample of texts shows of its terms, and the vectors that follow from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sortal.clustering.terms import Terms
from sortal.learner import Array, KeyTable, kernel

Matrix = Any  # A SciPy CSR array of float32.

_DECAY = 0.4  # How fast a term's weight falls with its distance from the noun.
_NOUN_POWER = 0.1
_ECHO = 0.8  # The share of its weight that a word of a stock phrase loses.
_LANGUAGE_WEIGHT = 1.5  # In nats, beside the entropies of the two ends.


@dataclass(frozen=True)
class Vocabulary:
    """The terms that rows share."""

    stems: KeyTable
    noun_first: bool
    worths: Array  # What each term counts for at the noun's place and, at -1, any other term.

    @staticmethod
    def learn(terms: Terms, repeats: Array, most: int) -> "Vocabulary":
        """From distinct texts, each of which stands for `repeats` rows. Only the `most` commonest terms are kept."""
        table = KeyTable()
        ids, _ = table.add(terms.stems)
        noun_first = _is_noun_first(terms, ids)
        present = _vectors(terms.starts, ids, np.ones(len(ids), np.float32), table.size)
        rows = np.bincount(present.indices, np.repeat(repeats, np.diff(present.indptr)), table.size)
        kept = np.argsort(-rows, kind="stable")[: min(most, np.count_nonzero(rows > 1))]
        new_ids = np.full(table.size, -1)
        new_ids[kept] = np.arange(len(kept))

        def counted(some: Array) -> Array:
            return np.append(np.bincount(some, minlength=table.size)[kept], 0)

        distances = terms.forward if noun_first else terms.backward
        rarities = np.log((len(repeats) + 1) / np.maximum(counted(present.indices), 1))
        worths = rarities * (1 - _ECHO * np.append(_echoes(ids, distances, table.size)[kept], 0))
        if not noun_first:  # Where a phrase ends is less sure, so it counts how often a term has stood there.
            worths *= ((counted(ids[distances == 0]) + 0.1) / (counted(ids) + 1)) ** _NOUN_POWER
        return Vocabulary(table.renumbered(new_ids, len(kept)), noun_first, worths.astype(np.float32))

    def weights(self, terms: Terms) -> tuple[Array, Array]:
        """The id of each term, or -1, and what it counts for."""
        ids = self.stems.find(terms.stems)
        nearness = (1 + np.arange(256, dtype=np.float32)) ** -_DECAY
        return ids, self.worths[ids] * nearness[terms.forward if self.noun_first else terms.backward]

    def vectors(self, terms: Terms) -> Matrix:
        """A row for each text. It has length one with the terms that are not kept, so a strange text is short."""
        return _vectors(terms.starts, *self.weights(terms), self.stems.size)


def _is_noun_first(terms: Terms, ids: Array) -> bool:
    """Things have fewer names than makers and qualities, so the noun is at the end that varies less.

    The language is evidence too: Portuguese puts the noun first, and English last.
    """
    return _entropy(ids[terms.forward == 0]) <= _entropy(ids[terms.backward == 0]) + _LANGUAGE_WEIGHT * terms.lean


def _echoes(ids: Array, distances: Array, size: int) -> Array:
    """How often each term follows the same other, far from the noun. A stock phrase then counts as a word or two."""
    far = np.flatnonzero(distances[1:] >= 2) + 1
    pairs, counts = np.unique(ids[far].astype(np.int64) * size + ids[far - 1], return_counts=True)
    most = np.zeros(size)
    np.maximum.at(most, pairs // max(size, 1), counts - 1)
    shares: Array = most / (np.bincount(ids, minlength=size) + 1)
    return shares


def unit_rows(matrix: Matrix) -> Matrix:
    """The rows scaled to length one."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(lengths, 1e-9)) @ matrix, dtype=np.float32)


def sums_by(labels: Array, matrix: Matrix, count: int) -> Matrix:
    """The sum of the rows that have each label. Label -1 is none."""
    rows = np.flatnonzero(labels >= 0)
    return sparse.csr_array((np.ones(len(rows), np.float32), (labels[rows], rows)), (count, len(labels))) @ matrix


def _entropy(ids: Array) -> float:
    shares = np.unique(ids, return_counts=True)[1] / max(len(ids), 1)
    return round(float(-(shares * np.log(shares)).sum()), 9)


def _vectors(starts: Array, ids: Array, weights: Array, width: int) -> Matrix:
    return sparse.csr_array(_gathered(starts, ids, weights, width), (len(starts) - 1, width))


@kernel
def _gathered(starts: Array, ids: Array, weights: Array, width: int) -> tuple[Array, Array, Array]:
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
