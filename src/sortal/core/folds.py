"""Cross-validation folds, assigned by hash so that they depend on neither the rows' order nor their batches."""

import numpy as np

from sortal.core.compiled import Array
from sortal.core.tokeniser import uniform


def held_keys(duplicate_keys: Array, groups: Array | None) -> Array:
    """The keys by which rows are held out together: a row's group, or else its key from `duplicate_keys`."""
    return duplicate_keys if groups is None else np.where(groups, groups, duplicate_keys)


def assign_folds(keys: Array, folds: int, seed: int, share: float | None = None) -> Array:
    """Each key's fold, from 1 to `folds`, or 0 if it is in none. Equal keys share a fold.

    Each fold takes `share` of the keys. By default the folds divide all keys equally, as in k-fold cross-validation.
    """
    drawn = np.floor(uniform(keys, seed) / (1 / folds if share is None else max(share, 1e-12))) + 1
    return np.where(drawn <= folds, drawn, 0).astype(np.int8)
