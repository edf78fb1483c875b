"""Scorers turn texts into raw probabilities of taxonomy nodes: `sparse` by words, and `dense` by embeddings."""

from sortal.scorers.protocol import Candidates, Limits

__all__ = ["Candidates", "Limits"]
