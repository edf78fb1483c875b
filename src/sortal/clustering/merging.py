"""Kinds merged into clusters, and clusters into families: always the two groups that are most alike for their size."""

import numpy as np

from sortal.clustering.vocabulary import Matrix, sums_by
from sortal.core import Array, kernel, step

_SIZE_POWER = 0.6  # Large groups must be more alike to merge. With no such cost, one of them swallows the rest.
_SAME = 0.9999
_BEYOND_USUAL, _BEYOND_MEAN = 0.2, 0.1  # Shares of the way from there to a likeness of one.


class Groups:
    """Groups, held as the products of their summed profiles with each other."""

    def __init__(self, products: Array, weights: Array) -> None:
        self._products, self._weights = products, weights

    @staticmethod
    def of(profiles: Matrix, sizes: Array) -> "Groups":
        """From a profile of length one for each kind, and its number of texts."""
        weights = np.sqrt(sizes)
        return Groups((profiles @ profiles.T).toarray() * weights[:, None] * weights, weights)

    def merged(self, count: int, least_likeness: float = -1.0) -> Array:
        """The new group of each, once there are `count` or no two have kinds that alike on average."""
        roots = _merge(self._products.copy(), self._weights.copy(), count, least_likeness, _SIZE_POWER)
        labels: Array = np.unique(roots, return_inverse=True)[1]
        return labels

    def telling_likeness(self) -> float:
        """A likeness that shows more than shared boilerplate (the lower quartile of all pairs) or chance (the mean)."""
        some = slice(None, None, len(self._weights) // 500 + 1)
        products, pairs = self._products[some, some], np.outer(self._weights[some], self._weights[some])
        if len(pairs) < 2:
            return 1.0
        usual = max(float(np.quantile(products / pairs, 0.25)), 0)
        mean = float((products.sum() - products.trace()) / (pairs.sum() - pairs.trace()))
        return max(usual + _BEYOND_USUAL * (1 - usual), mean + _BEYOND_MEAN * (1 - mean))

    def belonging(self, labels: Array) -> Array:
        """The cosine of each group with the sum of the others that have its label."""
        own = self._products.diagonal()
        shared = sums_by(labels, self._products, labels.max(initial=-1) + 1)[labels, np.arange(len(labels))]
        rest = np.bincount(labels, shared)[labels] - 2 * shared + own
        cosines: Array = (shared - own) / np.sqrt(np.maximum(own * rest, 1e-9))
        return cosines

    def joined(self, labels: Array) -> "Groups":
        """The groups that `merged` has numbered."""
        count = labels.max(initial=-1) + 1
        products = sums_by(labels, sums_by(labels, self._products, count).T, count)
        return Groups(np.ascontiguousarray(products), np.bincount(labels, self._weights))


@step
def _cost(state: tuple[Array, Array, Array], one: int, other: int, least: float, power: float) -> float:
    products, lengths, weights = state
    likeness = products[one, other] / (lengths[one] * lengths[other] + 1e-12)
    pairs = weights[one] * weights[other]
    if one == other or pairs == 0 or products[one, other] < least * pairs:
        return np.inf
    if likeness >= _SAME:
        return 0.0
    size = pairs / (weights[one] + weights[other])
    return float(-np.log(max(likeness, 1e-6)) * size**power)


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
