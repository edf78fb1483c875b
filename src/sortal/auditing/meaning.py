"""What an encoder adds: how near a text is in meaning to each class's rows in the other folds."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.scorers.dense import Encoder, unit

_MOST_TEXTS = 60_000


@dataclass(frozen=True)
class Meaning:
    encoder: str
    places: Array  # Each node's row among the centres, or -1.
    centres: Array  # Folds by classes by dimensions.
    mean: Array

    @classmethod
    def fit(cls, encoder: str, texts: pa.Array, nodes: Array, own_folds: Array, folds: int, size: int) -> "Meaning":
        rows = np.flatnonzero(nodes >= 0)[:_MOST_TEXTS]
        vectors = Encoder.open(encoder).encode(texts.take(rows))
        mean = vectors.sum(0) / max(len(rows), 1)
        used, classes = np.unique(nodes[rows], return_inverse=True)
        sums = np.zeros((folds, len(used) + 1, vectors.shape[1]), np.float32)
        np.add.at(sums, (own_folds[rows], classes), unit(vectors - mean))
        places = np.full(size + 1, -1)
        places[used] = np.arange(len(used))
        return cls(encoder, places, unit(sums.sum(0) - sums), mean)

    def distances(self, texts: pa.Array, fold: int, nodes: Array) -> Array:
        """By how much each row's nodes fall short of the cosine of its nearest class."""
        cosines = unit(Encoder.open(self.encoder).encode(texts) - self.mean) @ self.centres[fold].T
        short: Array = cosines.max(1, keepdims=True) - np.take_along_axis(cosines, self.places[nodes], 1)
        return short
