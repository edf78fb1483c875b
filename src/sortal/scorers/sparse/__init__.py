"""The sparse scorer: softmax regression on TF-IDF vectors of words, subwords and word pairs, compiled with Numba.

Training runs corpus, dataset, trainer (with sgd) and merging, in the order that fitting.py gives. Scoring runs lexicon
and then scoring. docs/learner.md describes the method.
"""

from sortal.scorers.sparse.corpus import Examples
from sortal.scorers.sparse.fitting import fit
from sortal.scorers.sparse.scorer import SparseScorer

__all__ = ["Examples", "SparseScorer", "fit"]
