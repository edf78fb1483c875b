"""Kinds: many small, tight groups, found by spherical k-means that moves one text at a time (Hartigan's method)."""

from dataclasses import dataclass

import numpy as np

from sortal.clustering.vocabulary import Matrix
from sortal.core import Array, kernel, step

_PASSES = 5


@dataclass(frozen=True)
class Kinds:
    sums: Array  # Features by kinds: the weighted sum of each kind's vectors.
    squares: Array  # The squared length of each sum.
    members: Array  # The kind that each text of the sample is summed in, or -1.

    @staticmethod
    def fit(vectors: Matrix, weights: Array, count: int) -> "Kinds":
        """Group the rows, which must come in random order."""
        sums, squares = np.zeros((vectors.shape[1], count), np.float32), np.zeros(count, np.float32)
        members = np.full(len(weights), -1, np.int32)
        for _ in range(_PASSES):
            _move(_parts(vectors), weights.astype(np.float32), sums, squares, members)
        return Kinds(sums, squares, members)

    def nearest(self, vectors: Matrix, members: Array | None = None) -> tuple[Array, Array]:
        """Each row's nearest kind, and how alike they are. A member is compared with its kind less itself."""
        members = np.full(vectors.shape[0], -1, np.int32) if members is None else members
        return _nearest(_parts(vectors), self.sums, self.squares, members)


def _parts(vectors: Matrix) -> tuple[Array, Array, Array]:
    return vectors.indptr.astype(np.int64), vectors.indices.astype(np.int32, copy=False), vectors.data


@step
def _products(vectors: tuple[Array, Array, Array], row: int, sums: Array, products: Array) -> np.float32:
    """Write the row's product with every kind's sum, and give its squared length."""
    starts, features, values = vectors
    square = np.float32(0)
    for kind in range(len(products)):
        products[kind] = 0
    for j in range(starts[row], starts[row + 1]):
        line, value = sums[features[j]], values[j]
        square += value * value
        for kind in range(len(products)):
            products[kind] += line[kind] * value
    return square


@step
def _add(vectors: tuple[Array, Array, Array], row: int, weight: float, sums: Array, squares: Array, kind: int) -> None:
    starts, features, values = vectors
    square = np.float64(squares[kind])
    for j in range(starts[row], starts[row + 1]):
        before = sums[features[j], kind]
        sums[features[j], kind] += weight * values[j]
        square += np.float64(sums[features[j], kind]) ** 2 - np.float64(before) ** 2
    squares[kind] = square if square > 1e-4 else 0


@step
def _greatest(scores: Array) -> int:
    """The place of the greatest score. Floats above zero sort as their bits do, and whole numbers vectorise."""
    bits, top = scores.view(np.int32), np.int32(-(2**31))
    for i in range(len(bits)):
        top = max(top, bits[i])
    place = 0
    while bits[place] != top:
        place += 1
    return place


@kernel
def _move(vectors: tuple[Array, Array, Array], weights: Array, sums: Array, squares: Array, members: Array) -> None:
    """Take each row out, and put it in the kind whose sum it lengthens most."""
    gains, lengths = np.empty(len(squares), np.float32), np.sqrt(squares)
    for row in range(len(members)):
        if vectors[0][row] == vectors[0][row + 1]:
            continue
        weight, old = weights[row], members[row]
        if old >= 0:
            _add(vectors, row, -weight, sums, squares, old)
            lengths[old] = np.sqrt(squares[old])
        own, twice = _products(vectors, row, sums, gains) * weight * weight, weight + weight
        for kind in range(len(gains)):
            gains[kind] = np.sqrt(abs(squares[kind] + twice * gains[kind] + own)) - lengths[kind]
        new = members[row] = _greatest(gains)
        _add(vectors, row, weight, sums, squares, new)
        lengths[new] = np.sqrt(squares[new])


@kernel
def _nearest(vectors: tuple[Array, Array, Array], sums: Array, squares: Array, members: Array) -> tuple[Array, Array]:
    kinds, likeness = np.empty(len(members), np.int32), np.empty(len(members), np.float32)
    scores = np.empty(len(squares), np.float32)
    scales = np.where(squares > 0, 1 / np.sqrt(squares), 0).astype(np.float32)
    for row in range(len(members)):
        square, own = _products(vectors, row, sums, scores), members[row]
        shared = scores[own]
        for kind in range(len(scores)):
            scores[kind] *= scales[kind]
        if own >= 0:
            rest = squares[own] - 2 * shared + square
            scores[own] = (shared - square) / np.sqrt(rest) if rest > 1e-3 else 0
        kinds[row] = _greatest(scores)
        likeness[row] = scores[kinds[row]]
    return kinds, likeness
