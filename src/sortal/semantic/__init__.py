"""Meaning: embeddings of texts, and their similarity to classes. Importing this loads no torch."""

from sortal.semantic.encoder import DEFAULT_ENCODER, Encoder, unit

__all__ = ["DEFAULT_ENCODER", "Encoder", "unit"]
