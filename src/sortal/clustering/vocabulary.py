"""What a sample of texts shows of its terms, and the vectors that follow from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sortal.clustering.terms import Terms
from sortal.learner import Array, KeyTable, kernel

Matrix = Any  # A SciPy CSR array of float32.

SHARP, FLAT = 0.5, 0.2  # How fast a term's weight falls with its distance from the noun.
_NOUN_POWER = 0.15


@dataclass(frozen=True)
class Vocabulary:
    """The terms that rows share. Each array has one more entry, at -1, for any other term."""

    stems: KeyTable
    noun_first: bool
    rarities: Array
    noun_shares: Array  # How often the term stands where the noun does.

    @staticmethod
    def learn(terms: Terms, repeats: Array, most: int) -> "Vocabulary":
        """From distinct texts, each of which stands for `repeats` rows. Only the `most` commonest terms are kept."""
        table = KeyTable()
        ids, _ = table.add(terms.stems)
        # Things have fewer names than makers and qualities, so the noun is at the end that varies less.
        noun_first = _entropy(ids[terms.forward == 0]) <= _entropy(ids[terms.backward == 0])
        at_noun = (terms.forward if noun_first else terms.backward) == 0
        noun_shares = (np.bincount(ids, at_noun, table.size) + 0.1) / (np.bincount(ids, minlength=table.size) + 1)
        present = _vectors(terms.starts, ids, np.ones(len(ids), np.float32), table.size)
        texts = np.bincount(present.indices, minlength=table.size)
        rows = np.bincount(present.indices, np.repeat(repeats, np.diff(present.indptr)), table.size)
        kept = np.argsort(-rows, kind="stable")[: min(most, np.count_nonzero(rows > 1))]
        new_ids = np.full(table.size, -1)
        new_ids[kept] = np.arange(len(kept))
        rarities = np.log((len(repeats) + 1) / np.append(texts[kept], 1))
        return Vocabulary(table.renumbered(new_ids, len(kept)), noun_first, rarities, np.append(noun_shares[kept], 0.1))

    def weights(self, terms: Terms, decay: float = SHARP) -> tuple[Array, Array]:
        """The id of each term, or -1, and what it counts for."""
        ids = self.stems.find(terms.stems)
        worth = self.rarities * self.noun_shares ** (_NOUN_POWER if decay == SHARP else 0)
        nearness = (1 + np.arange(256.0)) ** -decay
        return ids, (worth[ids] * nearness[terms.forward if self.noun_first else terms.backward]).astype(np.float32)

    def vectors(self, terms: Terms, decay: float = SHARP) -> Matrix:
        """A row for each text. It has length one with the terms that are not kept, so a strange text is short."""
        return _vectors(terms.starts, *self.weights(terms, decay), self.stems.size)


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
