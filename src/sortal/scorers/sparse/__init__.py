"""The sparse scorer: a linear model over words, their pieces and their pairs, compiled with Numba."""

from sortal.scorers.sparse.corpus import Examples
from sortal.scorers.sparse.fitting import fit
from sortal.scorers.sparse.scorer import SparseScorer

__all__ = ["Examples", "SparseScorer", "fit"]
