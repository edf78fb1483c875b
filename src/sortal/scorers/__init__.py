"""Scorers turn texts into raw probabilities of nodes: `sparse` by words, `dense` by embeddings, `fusion` by both."""

from sortal.scorers.protocol import Candidates, Limits, Scorer, Texts

__all__ = ["Candidates", "Limits", "Scorer", "Texts"]
