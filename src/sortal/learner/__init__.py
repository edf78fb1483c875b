"""The learner: a sparse linear model over words, their pieces and their pairs, compiled with Numba."""

from sortal.learner.compiled import Array, kernel, step
from sortal.learner.corpus import Examples, held_keys
from sortal.learner.fitting import fit
from sortal.learner.keys import KeyTable
from sortal.learner.scorer import Candidates, Limits, Scorer
from sortal.learner.settings import Progress, Settings, memory_size
from sortal.learner.threads import in_order
from sortal.learner.words import Words, duplicate_keys, exact_keys, folding_table, split_words, uniform

__all__ = [
    "Array",
    "Candidates",
    "Examples",
    "KeyTable",
    "Limits",
    "Progress",
    "Scorer",
    "Settings",
    "Words",
    "duplicate_keys",
    "exact_keys",
    "fit",
    "folding_table",
    "held_keys",
    "in_order",
    "kernel",
    "memory_size",
    "split_words",
    "step",
    "uniform",
]
