"""What every layer shares: the tokeniser, hash tables, folds, threads, progress and Numba's decorators."""

from sortal.core.cleaning import cleaned
from sortal.core.compiled import Array, kernel, step
from sortal.core.folds import assign_folds, held_keys
from sortal.core.key_table import KeyTable
from sortal.core.progress import Progress
from sortal.core.settings import Settings, memory_size
from sortal.core.threads import in_order
from sortal.core.tokeniser import Words, duplicate_keys, exact_keys, folding_table, split_words, uniform

__all__ = [
    "Array",
    "KeyTable",
    "Progress",
    "Settings",
    "Words",
    "assign_folds",
    "cleaned",
    "duplicate_keys",
    "exact_keys",
    "folding_table",
    "held_keys",
    "in_order",
    "kernel",
    "memory_size",
    "split_words",
    "step",
    "uniform",
]
