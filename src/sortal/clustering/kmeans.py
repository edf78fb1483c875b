"""Spherical k-means on sparse vectors, moving one row at a time (Hartigan's method)."""

from dataclasses import dataclass

import numpy as np

from sortal.clustering.vocabulary import Matrix
from sortal.core import Array, kernel, step

_PASSES = 5


@dataclass(frozen=True)
class MicroClusters:
    """Many small, tight clusters. A centroid is kept as the sum of its members, without normalising."""

    sums: Array  # Features by clusters: the weighted sum of each cluster's vectors.
    squares: Array  # The squared length of each sum.
    members: Array  # The cluster of each row that was fitted, or -1.

    @staticmethod
    def fit(vectors: Matrix, weights: Array, count: int) -> "MicroClusters":
        """Group the rows, which must come in random order."""
        sums, squares = np.zeros((vectors.shape[1], count), np.float32), np.zeros(count, np.float32)
        members = np.full(len(weights), -1, np.int32)
        for _ in range(_PASSES):
            _move(_parts(vectors), weights.astype(np.float32), sums, squares, members)
        return MicroClusters(sums, squares, members)

    def nearest(self, vectors: Matrix, members: Array | None = None) -> tuple[Array, Array]:
        """Each row's nearest cluster, and their cosine. A member is compared with the rest of its cluster."""
        members = np.full(vectors.shape[0], -1, np.int32) if members is None else members
        return _nearest(_parts(vectors), self.sums, self.squares, members)


def _parts(vectors: Matrix) -> tuple[Array, Array, Array]:
    return vectors.indptr.astype(np.int64), vectors.indices.astype(np.int32, copy=False), vectors.data


@step
def _products(vectors: tuple[Array, Array, Array], row: int, sums: Array, products: Array) -> np.float32:
    """Write the row's dot product with every cluster's sum, and give its squared length."""
    starts, features, values = vectors
    square = np.float32(0)
    for cluster in range(len(products)):
        products[cluster] = 0
    for j in range(starts[row], starts[row + 1]):
        line, value = sums[features[j]], values[j]
        square += value * value
        for cluster in range(len(products)):
            products[cluster] += line[cluster] * value
    return square


@step
def _add(
    vectors: tuple[Array, Array, Array], row: int, weight: float, sums: Array, squares: Array, cluster: int
) -> None:
    starts, features, values = vectors
    square = np.float64(squares[cluster])
    for j in range(starts[row], starts[row + 1]):
        before = sums[features[j], cluster]
        sums[features[j], cluster] += weight * values[j]
        square += np.float64(sums[features[j], cluster]) ** 2 - np.float64(before) ** 2
    squares[cluster] = square if square > 1e-4 else 0


@step
def _argmax(scores: Array) -> int:
    """The index of the greatest score. Positive floats sort as their bits do, and a loop over integers vectorises."""
    bits, top = scores.view(np.int32), np.int32(-(2**31))
    for i in range(len(bits)):
        top = max(top, bits[i])
    place = 0
    while bits[place] != top:
        place += 1
    return place


@kernel
def _move(vectors: tuple[Array, Array, Array], weights: Array, sums: Array, squares: Array, members: Array) -> None:
    """Take each row out, and put it in the cluster whose sum it lengthens most."""
    gains, lengths = np.empty(len(squares), np.float32), np.sqrt(squares)
    for row in range(len(members)):
        if vectors[0][row] == vectors[0][row + 1]:
            continue
        weight, old = weights[row], members[row]
        if old >= 0:
            _add(vectors, row, -weight, sums, squares, old)
            lengths[old] = np.sqrt(squares[old])
        own, twice = _products(vectors, row, sums, gains) * weight * weight, weight + weight
        for cluster in range(len(gains)):
            gains[cluster] = np.sqrt(abs(squares[cluster] + twice * gains[cluster] + own)) - lengths[cluster]
        new = members[row] = _argmax(gains)
        _add(vectors, row, weight, sums, squares, new)
        lengths[new] = np.sqrt(squares[new])


@kernel
def _nearest(vectors: tuple[Array, Array, Array], sums: Array, squares: Array, members: Array) -> tuple[Array, Array]:
    nearest, cosine = np.empty(len(members), np.int32), np.empty(len(members), np.float32)
    scores = np.empty(len(squares), np.float32)
    scales = np.where(squares > 0, 1 / np.sqrt(squares), 0).astype(np.float32)
    for row in range(len(members)):
        square, own = _products(vectors, row, sums, scores), members[row]
        shared = scores[own]
        for cluster in range(len(scores)):
            scores[cluster] *= scales[cluster]
        if own >= 0:
            rest = squares[own] - 2 * shared + square
            scores[own] = (shared - square) / np.sqrt(rest) if rest > 1e-3 else 0
        nearest[row] = _argmax(scores)
        cosine[row] = scores[nearest[row]]
    return nearest, cosine
