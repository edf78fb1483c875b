"""Meaning: embeddings of texts, and their similarity to classes. Importing this loads no torch."""

from sortal.scorers.dense.classes import Classes, fair_sample
from sortal.scorers.dense.encoder import DEFAULT_ENCODER, Encoder, full_name, unit
from sortal.scorers.dense.names import Names
from sortal.scorers.dense.prototypes import Prototypes

__all__ = ["DEFAULT_ENCODER", "Classes", "Encoder", "Names", "Prototypes", "fair_sample", "full_name", "unit"]
