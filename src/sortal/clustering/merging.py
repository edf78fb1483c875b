"""Kinds merged into clusters, and clusters into families, by the company that their words keep."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from sortal.clustering.vocabulary import Matrix, sums_by
from sortal.learner import Array

_CUTS_TRIED = 24


class Tree:
    """Ward's tree over profiles of length one."""

    def __init__(self, profiles: Matrix) -> None:
        self.size = profiles.shape[0]
        self._distances = np.maximum(1 - (profiles @ profiles.T).toarray(), 0).round(5)
        np.fill_diagonal(self._distances, 0)
        if self.size > 1:
            self._merges = hierarchy.ward(np.sqrt(squareform(self._distances, checks=False)))

    def cut(self, count: int) -> Array:
        """The group of each profile, when there are `count` groups. Profiles that are the same are never parted."""
        if self.size <= 1:
            return np.zeros(self.size, np.int64)
        merges = self._merges.copy()
        done = max(self.size - count, np.count_nonzero(merges[:, 2] < 0.01))
        merges[:, 2] = np.arange(len(merges))  # Equal heights would be cut together.
        groups: Array = hierarchy.fcluster(merges, done - 0.5, "distance") - 1
        return groups

    def clearest_count(self) -> int:
        """The number of groups with the best silhouette."""
        counts = np.unique(np.geomspace(1, max(self.size, 1), 2 * _CUTS_TRIED).round().astype(int))[::-1]
        return int(max(counts, key=lambda count: self._silhouette(self.cut(count))))

    def _silhouette(self, groups: Array) -> float:
        sizes, each = np.bincount(groups), np.arange(self.size)
        if len(sizes) < 2:
            return -1.0
        totals = sums_by(groups, self._distances, len(sizes))
        within = totals[groups, each] / np.maximum(sizes[groups] - 1, 1)
        totals[groups, each] = np.inf
        beside = (totals / sizes[:, None]).min(axis=0)
        return float(np.mean((sizes[groups] > 1) * (beside - within) / np.maximum(np.maximum(beside, within), 1e-9)))
