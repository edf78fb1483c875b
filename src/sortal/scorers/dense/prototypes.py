"""Vectors that stand for classes, and how near other vectors lie to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sortal.scorers.dense.classes import Nodes
from sortal.scorers.dense.encoder import Vectors, unit


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Unit vectors in the order of their classes, which are numbered below `count`. Make them with `of`."""

    vectors: Vectors
    classes: Nodes
    count: int

    @staticmethod
    def of(vectors: Vectors, classes: Nodes, count: int) -> "Prototypes":
        """From vectors in any order. Those of class -1, and empty ones, are left out."""
        kept = np.flatnonzero((classes >= 0) & vectors.any(axis=1))
        kept = kept[np.argsort(classes[kept], kind="stable")]
        return Prototypes(vectors[kept].astype(np.float32), classes[kept].astype(np.int32), count)

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        """Whether each class has a vector."""
        return np.bincount(self.classes, minlength=self.count) > 0

    @cached_property
    def centres(self) -> Vectors:
        """The mean direction of each class, or zeros."""
        sums = np.zeros((self.count, self.vectors.shape[1]), np.float32)
        np.add.at(sums, self.classes, self.vectors)
        return unit(sums)

    def nearest(self, vectors: Vectors) -> Vectors:
        """Rows by classes: the cosine with the class's nearest vector, or 0."""
        found = np.zeros((len(vectors), self.count), np.float32)
        if len(self.classes) and len(vectors):
            starts = self.classes.searchsorted(np.flatnonzero(self.present))
            found[:, self.present] = np.maximum.reduceat(vectors @ self.vectors.T, starts, axis=1)
        return found
