"""The vectors that are clustered: a text's terms, followed by what any model or encoder knows of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from sortal.clustering.terms import terms_of
from sortal.clustering.vocabulary import Matrix, Vocabulary, sums_by, unit_rows
from sortal.core import Array

Knowledge = Callable[[pa.Array], Matrix]

_MODEL_WEIGHT, _ENCODER_WEIGHT = 1.25, 0.7  # Beside the terms, which have 1.
_AVERAGED = 4000  # Texts enough for a mean.


class Space:
    """What a sample of distinct texts shows. No part of a vector has more than `width` columns."""

    def __init__(self, sample: pa.Array, repeats: Array, width: int, model: Any, encoder: str | None) -> None:
        terms = terms_of(sample)
        self.vocabulary = Vocabulary.learn(terms, repeats, width)
        self._sources = [
            *([] if model is None else [_nodes(model, sample, width)]),
            *([] if encoder is None else [_meanings(encoder, sample)]),
        ]
        self.sampled = self.vectors(sample) if self._sources else self.vocabulary.vectors(terms)

    def vectors(self, texts: pa.Array) -> Matrix:
        """Rows of length one at most. A text with no terms has none of the rest either."""
        terms = terms_of(texts)
        vectors = self.vocabulary.vectors(terms)
        if not self._sources:
            return vectors
        known = sparse.hstack([source(texts) for source in self._sources], "csr")
        scales = (np.diff(terms.starts) > 0) / np.sqrt(1 + known.power(2).sum(axis=1))
        return sparse.csr_array(sparse.diags_array(scales) @ sparse.hstack([vectors, known], "csr"), dtype=np.float32)

    def profiles(self, kinds: Array) -> Matrix:
        """A unit row for each kind. Its commonest terms are damped, so that the company they keep counts too."""
        sums = sums_by(kinds[: self.sampled.shape[0]], self.sampled, kinds.max(initial=-1) + 1)
        terms, known = sums[:, : self.vocabulary.stems.size], sums[:, self.vocabulary.stems.size :]
        damped = sparse.diags_array(np.sqrt(terms.power(2).sum(axis=1))) @ unit_rows(terms.sqrt())
        return unit_rows(sparse.hstack([damped, known], "csr"))


def _nodes(model: Any, sample: pa.Array, width: int) -> Knowledge:
    """The probability of each node. A model that is unsure of the sample counts for little."""
    from sortal.model import open_model
    from sortal.model.classifier import slices

    classifier = open_model(model)
    size = len(classifier.taxonomy)
    below = np.tile(np.arange(size), len(classifier.ancestry))
    paths = unit_rows(sparse.csr_array((np.ones(len(below)), (below, classifier.ancestry.ravel())), (size, size)))

    def chances(texts: pa.Array) -> Matrix:
        found = map(classifier.candidates, slices(texts))
        parts = [sparse.csr_array((f.probabilities, f.nodes, f.starts), (len(f.starts) - 1, size)) for f in found]
        return sparse.vstack(parts) @ paths

    squares = chances(sample).power(2).sum(axis=0)
    used = np.sort(np.argsort(-squares, kind="stable")[: min(width, np.count_nonzero(squares))])
    sureness = classifier.by_level(sample[:_AVERAGED]).confidences.mean() if len(sample) else 0
    paths = paths[:, used] * float(_MODEL_WEIGHT * sureness**2)
    return chances


def _meanings(name: str, sample: pa.Array) -> Knowledge:
    """Embeddings, less what the sample has in common."""
    from sortal.scorers.dense import Encoder

    encoder = Encoder.open(name)
    some = encoder.encode(sample[:_AVERAGED])
    mean = some.sum(axis=0) / (len(some) + 1)
    return lambda texts: unit_rows(sparse.csr_array(encoder.encode(texts) - mean)) * _ENCODER_WEIGHT
