"""What a model or an encoder knows of texts, as further columns beside their terms."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from sortal.clustering.vocabulary import Matrix, unit_rows
from sortal.learner import Array

Knowledge = Callable[[pa.Array], Matrix]

_MODEL_WEIGHT, _ENCODER_WEIGHT = 1.0, 1.0  # Beside the terms, which have 1.


def sources_of(model: Any, encoder: str | None) -> list[Knowledge]:
    """Each source gives a row of length one at most for each text."""
    return [*([] if model is None else [_Nodes(model)]), *([] if encoder is None else [_Meanings(encoder)])]


class _Nodes:
    """The probability of each node. The less sure the model is, the shorter the row."""

    def __init__(self, model: Any) -> None:
        from sortal.model import open_model

        self._coder = open_model(model)
        ancestry = self._coder.ancestry
        nodes = np.broadcast_to(np.arange(ancestry.shape[1]), ancestry.shape)
        steps = np.ones(nodes.size, np.float32), (nodes.ravel(), ancestry.ravel())
        self._paths = unit_rows(sparse.csr_array(steps, (ancestry.shape[1],) * 2))

    def __call__(self, texts: pa.Array) -> Matrix:
        from sortal.model.coder import slices

        parts = []
        for some in slices(texts):
            found = self._coder.candidates(some)
            chances = found.probabilities, found.nodes, found.starts
            parts.append(sparse.csr_array(chances, (len(some), self._paths.shape[0])))
        return sparse.vstack(parts) @ self._paths * _MODEL_WEIGHT


class _Meanings:
    """Embeddings, less what the first texts asked for, the sample, have in common."""

    def __init__(self, name: str) -> None:
        from sortal.semantic import Encoder

        self._encoder = Encoder.open(name)
        self._mean: Array | None = None

    def __call__(self, texts: pa.Array) -> Matrix:
        vectors = self._encoder.encode(texts)
        if self._mean is None:
            self._mean = vectors.sum(axis=0) / (len(vectors) + 1)
        return unit_rows(sparse.csr_array(vectors - self._mean)) * _ENCODER_WEIGHT
