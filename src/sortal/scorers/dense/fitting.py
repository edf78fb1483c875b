"""Making a dense scorer: from the classes' names, and then with labelled examples."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.scorers.dense.classes import Classes
from sortal.scorers.dense.encoder import Advance, Encoder, Vectors
from sortal.scorers.dense.head import Head
from sortal.scorers.dense.names import Names
from sortal.scorers.dense.prototypes import Prototypes
from sortal.scorers.dense.scorer import DenseScorer, DenseWeights

MOST_EXAMPLES = 20_000  # Encoding them takes minutes on a laptop.
WITH_EXAMPLES = DenseWeights(names=0.1, examples=1.0, head=0.5)  # Where no held-out rows can fit them.


def fit_names(encoder: Encoder, classes: Classes, expand: bool = False, advance: Advance = None) -> DenseScorer:
    """A scorer that knows only the classes' names. For `expand`, see `Names.of`."""
    names = Names.of(encoder, classes, expand, advance)
    no_examples = Prototypes.of(names.centres[:0], classes.nodes[:0], len(classes))
    return DenseScorer(encoder.name, classes, names, no_examples, Head.fit(no_examples), DenseWeights(1.0, 0.0, 0.0))


def fit_examples(scorer: DenseScorer, examples: pa.Array | Vectors, nodes: Array) -> DenseScorer:
    """The scorer with these examples, as texts or their vectors, and a head trained on them. Node -1 is left out."""
    vectors = examples if isinstance(examples, np.ndarray) else scorer.encoder.encode(examples)
    prototypes = Prototypes.of(vectors, np.append(scorer.classes.of, -1)[nodes], len(scorer.classes))
    return replace(scorer, examples=prototypes, head=Head.fit(prototypes), weights=WITH_EXAMPLES)
