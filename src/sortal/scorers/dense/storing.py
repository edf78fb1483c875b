"""A dense scorer as named arrays, and back. Its weights are stored by the caller, in the model's record."""

from collections.abc import Mapping

import numpy as np

from sortal.core import Array
from sortal.scorers.dense.classes import Classes
from sortal.scorers.dense.encoder import Vectors
from sortal.scorers.dense.head import Head
from sortal.scorers.dense.names import Names
from sortal.scorers.dense.prototypes import Prototypes
from sortal.scorers.dense.scorer import DenseScorer, DenseWeights

# The encoder's format 1 has no head, and scored the cosine with each class's centroid. That is a head of these weights.
_CENTROID_SCALE = 11


def dense_arrays(scorer: DenseScorer) -> dict[str, Array]:
    arrays = {"nodes": scorer.classes.nodes, "head": scorer.head.weights}
    arrays |= {"centres": scorer.names.centres.astype(np.float16), "probe": scorer.names.probe.astype(np.float16)}
    for name, prototypes in (("views", scorer.names.views), ("examples", scorer.examples)):
        arrays |= {name: prototypes.vectors.astype(np.float16), f"{name}_classes": prototypes.classes}
    return arrays


def dense_from_arrays(
    arrays: Mapping[str, Array], encoder: str, classes: Classes, weights: DenseWeights
) -> DenseScorer:
    """The scorer that was stored. Raises KeyError or ValueError if the arrays do not fit together."""
    probe, centres = _unit_vectors(arrays["probe"]), _unit_vectors(arrays["centres"])
    shape = len(classes), probe.shape[1]
    views, examples = (_prototypes(arrays[name], arrays[f"{name}_classes"], *shape) for name in ("views", "examples"))
    head = arrays["head"] if "head" in arrays else _CENTROID_SCALE * examples.centres
    if not np.array_equal(arrays["nodes"], classes.nodes) or centres.shape != shape or len(probe) != 1:
        raise ValueError("the encoder's classes")
    if head.shape != shape or not np.isfinite(head).all():
        raise ValueError("the encoder's head")
    return DenseScorer(encoder, classes, Names(centres, views, probe), examples, Head.rounded(head), weights)


def _unit_vectors(stored: Array) -> Vectors:
    if stored.dtype != np.float16 or stored.ndim != 2 or not (np.abs(stored) <= 1).all():
        raise ValueError("the encoder's vectors")
    return stored.astype(np.float32)


def _prototypes(vectors: Array, classes: Array, count: int, dimensions: int) -> Prototypes:
    if classes.ndim != 1 or vectors.shape != (len(classes), dimensions) or not (classes < count).all():
        raise ValueError("the encoder's vectors")
    return Prototypes.of(_unit_vectors(vectors), classes, count)
