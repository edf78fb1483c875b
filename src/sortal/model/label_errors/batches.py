"""Errors that come in batches. A *batch* is the rows of one group, such as a buyer, that have one label.

People err most on texts that are hard for the models too, such as a whole tender of unusual goods filed under one code.
Anchors cannot show those errors. What shows them is that models trained on the other groups contradict the whole batch.
"""

from dataclasses import dataclass

import numpy as np

from sortal.core import Array
from sortal.model.label_errors.pairs import PairTable
from sortal.model.label_errors.scores import Scores

_PRIOR_CONTRADICTION = 0.2  # Each batch's mean includes one made-up row with this contradiction.
# A row with no batch takes a multiple of the table's mean contradiction, up to a limit: in a table that is hard or
# untidy, about a third of the contradicted labels are wrong.
_TABLE_FACTOR, _MOST_WITHOUT_BATCH = 5.0, 1 / 3
_FLATLY_CONTRADICTED = 0.4  # The least probability of an error, at a contradiction of 1.
_BAD, _FEWEST_TEXTS = 0.5, 5  # A bad batch has at least this mean contradiction, and this many distinct texts.


def contradictions(scores: Scores) -> Array:
    """0 where the label has the best score, rising towards 1 as another class gets a high score and the label none."""
    return (scores.best_scores - scores.label_scores.clip(0)).clip(0) / (scores.best_scores + 1)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Batches:
    """The batches of a sample, numbered in the order of their keys. Arrays have a last entry for -1."""

    keys: Array
    means: Array  # Of the contradictions of the batch's rows.
    is_bad: Array
    is_habit: Array  # Whether it is bad, and most of it looks like one other class. That may be the group's convention.

    @classmethod
    def fit(cls, scores: Scores, groups: Array, weights: Array) -> "Batches":
        without_batch = min(_TABLE_FACTOR * np.average(contradictions(scores), weights=weights), _MOST_WITHOUT_BATCH)
        scores, weights = scores.take(groups != 0), weights[groups != 0]
        keys, batches = np.unique(_keys(groups[groups != 0], scores.labels), return_inverse=True)
        size = len(keys) + 1
        totals = np.bincount(batches, weights, size)
        means = (np.bincount(batches, weights * contradictions(scores), size) + _PRIOR_CONTRADICTION) / (totals + 1)
        means[-1] = without_batch
        is_bad = (means >= _BAD) & (np.bincount(batches, minlength=size) >= _FEWEST_TEXTS)
        predictions, commonest = PairTable.summed(batches, scores.predicted, weights), np.zeros(size)
        np.maximum.at(commonest, predictions.first, predictions.values)
        return cls(keys, means, is_bad, is_bad & (commonest > totals / 2))

    def find(self, groups: Array, labels: Array) -> Array:
        """Each row's batch, or -1 if it has no group or the sample has no row of its batch."""
        keys = _keys(groups, labels)
        places = np.searchsorted(self.keys, keys)
        return np.where((np.append(self.keys, np.uint64(0))[places] == keys) & (groups != 0), places, -1)

    def error_probabilities(self, scores: Scores, batches: Array) -> Array:
        """Nearly the batch's mean for any contradicted row of it, and something for a flat contradiction anywhere.

        This is a rule of thumb, chosen on real purchases, and not a posterior.
        """
        own = contradictions(scores)
        return np.maximum(self.means[batches] * own**0.25, _FLATLY_CONTRADICTED * own**2)  # type: ignore[no-any-return]


def _keys(groups: Array, labels: Array) -> Array:
    keys: Array = groups << np.uint64(24) | (labels + 1).astype(np.uint64)  # A group's hash has 33 bits.
    return keys
