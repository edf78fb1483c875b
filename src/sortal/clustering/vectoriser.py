"""The vectors that are clustered: a text's term weights, then any classifier's probabilities and any embedding."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from scipy import sparse

from sortal.clustering.terms import terms_of
from sortal.clustering.vocabulary import Matrix, Vocabulary, sums_by, unit_rows
from sortal.core import Array
from sortal.model import Classifier
from sortal.model.classifier import slices

Features = Callable[[pa.Array], Matrix]

_MODEL_WEIGHT, _ENCODER_WEIGHT = 1.25, 0.7  # Beside the terms, which have 1.
_AVERAGED = 4000  # The texts over which the mean confidence and the mean embedding are taken.


class Vectoriser:
    """Fitted on a sample of distinct texts. No part of a vector has more than `width` columns."""

    def __init__(
        self, sample: pa.Array, repeats: Array, width: int, classifier: Classifier | None, encoder: str | None
    ) -> None:
        terms = terms_of(sample)
        self.vocabulary = Vocabulary.learn(terms, repeats, width)
        self._extra_features = [
            *([] if classifier is None else [_model_features(classifier, sample, width)]),
            *([] if encoder is None else [_embeddings(encoder, sample)]),
        ]
        self.sample_vectors = self.vectors(sample) if self._extra_features else self.vocabulary.vectors(terms)

    def vectors(self, texts: pa.Array) -> Matrix:
        """Rows of length one at most. A text with no terms gets a row of zeros, even with a model or an encoder."""
        terms = terms_of(texts)
        vectors = self.vocabulary.vectors(terms)
        if not self._extra_features:
            return vectors
        extra = sparse.hstack([source(texts) for source in self._extra_features], "csr")
        scales = (np.diff(terms.starts) > 0) / np.sqrt(1 + extra.power(2).sum(axis=1))
        return sparse.csr_array(sparse.diags_array(scales) @ sparse.hstack([vectors, extra], "csr"), dtype=np.float32)

    def centroids(self, micro: Array) -> Matrix:
        """A unit centroid for each micro-cluster. Term weights are square-rooted, so that lesser terms count too."""
        sums = sums_by(micro[: self.sample_vectors.shape[0]], self.sample_vectors, micro.max(initial=-1) + 1)
        terms, extra = sums[:, : self.vocabulary.stems.size], sums[:, self.vocabulary.stems.size :]
        damped = sparse.diags_array(np.sqrt(terms.power(2).sum(axis=1))) @ unit_rows(terms.sqrt())
        return unit_rows(sparse.hstack([damped, extra], "csr"))


def _model_features(classifier: Classifier, sample: pa.Array, width: int) -> Features:
    """The probability of each node and its ancestors, scaled down where the model is unsure of the sample."""
    size = len(classifier.taxonomy)
    below = np.tile(np.arange(size), len(classifier.ancestry))
    paths = unit_rows(sparse.csr_array((np.ones(len(below)), (below, classifier.ancestry.ravel())), (size, size)))

    def probabilities(texts: pa.Array) -> Matrix:
        found = map(classifier.candidates, slices(texts))
        parts = [sparse.csr_array((f.probabilities, f.nodes, f.starts), (len(f.starts) - 1, size)) for f in found]
        return sparse.vstack(parts) @ paths

    squares = probabilities(sample).power(2).sum(axis=0)
    used = np.sort(np.argsort(-squares, kind="stable")[: min(width, np.count_nonzero(squares))])
    confidence = classifier.by_level(sample[:_AVERAGED]).confidences.mean() if len(sample) else 0
    paths = paths[:, used] * float(_MODEL_WEIGHT * confidence**2)
    return probabilities


def _embeddings(name: str, sample: pa.Array) -> Features:
    """Embeddings, centred on the sample's mean."""
    from sortal.scorers.dense import Encoder

    encoder = Encoder.open(name)
    some = encoder.encode(sample[:_AVERAGED])
    mean = some.sum(axis=0) / (len(some) + 1)
    return lambda texts: unit_rows(sparse.csr_array(encoder.encode(texts) - mean)) * _ENCODER_WEIGHT
