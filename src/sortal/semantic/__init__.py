"""Meaning: embeddings of texts, and their similarity to classes. Importing this loads no torch."""

from sortal.semantic.classes import Classes, fair_sample
from sortal.semantic.encoder import DEFAULT_ENCODER, Encoder, full_name, unit
from sortal.semantic.names import Names
from sortal.semantic.prototypes import Prototypes

__all__ = ["DEFAULT_ENCODER", "Classes", "Encoder", "Names", "Prototypes", "fair_sample", "full_name", "unit"]
