"""Agglomerative clustering of weighted groups by the cosine of their centroids.

As in Ward's method, the cost of a merge grows with the groups' sizes, or else one large group would absorb the rest:
cost = -log(cosine) * (a * b / (a + b)) ** _SIZE_POWER, for groups of weights a and b.
"""

import numpy as np

from sortal.clustering.vocabulary import Matrix, sums_by
from sortal.core import Array, kernel, step

_SIZE_POWER = 0.6
_SAME = 0.9999  # Groups with this cosine always merge.
_ABOVE_QUARTILE, _ABOVE_MEAN = 0.2, 0.1  # See `stopping_cosine`. Each is a share of the way up to 1.


class Agglomeration:
    """Groups, held as the matrix of dot products between their weighted centroids."""

    def __init__(self, products: Array, weights: Array) -> None:
        self._products, self._weights = products, weights

    @staticmethod
    def of(centroids: Matrix, sizes: Array) -> "Agglomeration":
        """From a unit centroid for each group, and its number of texts."""
        weights = np.sqrt(sizes)
        return Agglomeration((centroids @ centroids.T).toarray() * weights[:, None] * weights, weights)

    def merged(self, count: int, least_cosine: float = -1.0) -> Array:
        """The new group of each, once `count` are left or no two reach an average-linkage cosine of `least_cosine`."""
        roots = _merge(self._products.copy(), self._weights.copy(), count, least_cosine, _SIZE_POWER)
        labels: Array = np.unique(roots, return_inverse=True)[1]
        return labels

    def stopping_cosine(self) -> float:
        """The least cosine at which groups merge when no `k` is given.

        It lies above the lower quartile of all pairs' cosines, which boilerplate raises, and above their mean, which
        two groups reach by chance.
        """
        some = slice(None, None, len(self._weights) // 500 + 1)
        products, pairs = self._products[some, some], np.outer(self._weights[some], self._weights[some])
        if len(pairs) < 2:
            return 1.0
        quartile = max(float(np.quantile(products / pairs, 0.25)), 0)
        mean = float((products.sum() - products.trace()) / (pairs.sum() - pairs.trace()))
        return max(quartile + _ABOVE_QUARTILE * (1 - quartile), mean + _ABOVE_MEAN * (1 - mean))

    def cosine_with_rest(self, labels: Array) -> Array:
        """The cosine of each group with the sum of the others that have its label."""
        own = self._products.diagonal()
        shared = sums_by(labels, self._products, labels.max(initial=-1) + 1)[labels, np.arange(len(labels))]
        rest = np.bincount(labels, shared)[labels] - 2 * shared + own
        cosines: Array = (shared - own) / np.sqrt(np.maximum(own * rest, 1e-9))
        return cosines

    def joined(self, labels: Array) -> "Agglomeration":
        """The larger groups that result from `labels`, as `merged` returns them."""
        count = labels.max(initial=-1) + 1
        products = sums_by(labels, sums_by(labels, self._products, count).T, count)
        return Agglomeration(np.ascontiguousarray(products), np.bincount(labels, self._weights))


@step
def _cost(state: tuple[Array, Array, Array], one: int, other: int, least: float, power: float) -> float:
    products, lengths, weights = state
    cosine = products[one, other] / (lengths[one] * lengths[other] + 1e-12)
    pairs = weights[one] * weights[other]
    if one == other or pairs == 0 or products[one, other] < least * pairs:
        return np.inf
    if cosine >= _SAME:
        return 0.0
    size = pairs / (weights[one] + weights[other])
    return float(-np.log(max(cosine, 1e-6)) * size**power)


@kernel
def _merge(products: Array, weights: Array, count: int, least: float, power: float) -> Array:
    """Each group remembers its cheapest partner, and looks again only when that one has merged."""
    size = len(weights)
    lengths, costs = np.empty(size), np.empty((size, size), np.float32)
    roots, partners, best = np.arange(size), np.zeros(size, np.int64), np.empty(size, np.float32)
    state = products, lengths, weights
    for one in range(size):
        lengths[one] = np.sqrt(products[one, one])
        for other in range(one + 1):
            costs[one, other] = costs[other, one] = _cost(state, one, other, least, power)
    for one in range(size):
        partners[one] = costs[one].argmin()
        best[one] = costs[one, partners[one]]
    for left in range(size, 1, -1):
        kept = int(best.argmin())
        gone = partners[kept]
        if best[kept] == np.inf or (left <= count and best[kept] > 0):
            break
        _join(state, roots, kept, gone)
        for other in range(size):
            costs[kept, other] = costs[other, kept] = _cost(state, kept, other, least, power)
            costs[other, gone] = np.inf
        for other in range(size):
            if weights[other] and (other == kept or partners[other] == kept or partners[other] == gone):
                partners[other] = costs[other].argmin()
            elif costs[other, kept] < best[other]:
                partners[other] = kept
            best[other] = costs[other, partners[other]] if weights[other] else np.inf
    return roots


@step
def _join(state: tuple[Array, Array, Array], roots: Array, kept: int, gone: int) -> None:
    products, lengths, weights = state
    square = products[kept, kept] + 2 * products[kept, gone] + products[gone, gone]
    for other in range(len(roots)):
        products[kept, other] = products[other, kept] = products[kept, other] + products[gone, other]
        roots[other] = kept if roots[other] == gone else roots[other]
    products[kept, kept], lengths[kept] = square, np.sqrt(max(square, 0.0))
    weights[kept], weights[gone] = weights[kept] + weights[gone], 0
