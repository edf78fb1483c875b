"""The dense scorer, which reads a text by its sentence embedding. Importing this loads no torch."""

from sortal.scorers.dense.classes import Classes, balanced_sample
from sortal.scorers.dense.encoder import DEFAULT_ENCODER, Encoder, full_name, unit
from sortal.scorers.dense.fitting import fit_examples, fit_names
from sortal.scorers.dense.names import Names
from sortal.scorers.dense.scorer import DenseScorer, DenseWeights

__all__ = [
    "DEFAULT_ENCODER",
    "Classes",
    "DenseScorer",
    "DenseWeights",
    "Encoder",
    "Names",
    "balanced_sample",
    "fit_examples",
    "fit_names",
    "full_name",
    "unit",
]
