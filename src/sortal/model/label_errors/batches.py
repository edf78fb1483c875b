"""People's errors, which come in batches. A *batch* is the rows of one group, such as a buyer, that have one label.

People err most on texts that are hard for the models too, such as a whole tender of unusual goods filed under one code.
Anchors cannot show those errors. What shows them is that models trained on the other groups contradict the whole batch.
So their probability is a logistic regression on the row and its batch. Rows with no group are batched by label alone.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sortal.core import Array
from sortal.model.label_errors.pairs import PairTable
from sortal.model.label_errors.scores import Scores

_BAD, _FEWEST_TEXTS = 0.5, 5  # A bad batch has at least this mean contradiction, and this many distinct texts.
_PRIOR_ROWS = 3  # Added to a label's rows before dividing by them.
# Without groups, a hard text cannot be told from a wrong label, and about a third of the likeliest errors are errors.
_MOST_WITHOUT_GROUP = 0.35


class ErrorTerms(NamedTuple):
    """The regression's inputs for some rows, or its coefficients."""

    constant: Array | float
    rival_lead: Array | float  # By how much the best rival outscores the label, from -1 to 1.
    batch_contradiction: Array | float  # The square root of the batch's mean.
    log_words: Array | float  # A long text leaves less to guess.
    confusion: Array | float  # The root of the share of the label's rows that look like this rival, as in an overlap.
    log_size_ratio: Array | float  # The label's rows over the rival's. A small class is contradicted for its size.
    outside_catalogue: Array | float  # 1 if there is a catalogue and it lacks the label, as it may lack all services.


# Fitted on model-labelled purchases. `python -m benchmarks.audit coefficients` fits them again.
IN_GROUP = ErrorTerms(-5.73, 3.27, 3.15, 0.54, -1.22, 0.13, -1.62)
WITHOUT_GROUP = ErrorTerms(-4.27, 3.0, 3.57, 0.62, -4.45, 0.15, -1.27)


def contradictions(scores: Scores) -> Array:
    """0 where the label has the best score, rising towards 1 as another class gets a high score and the label none."""
    return (scores.best_scores - scores.label_scores.clip(0)).clip(0) / (scores.best_scores + 1)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Batches:
    """The batches of a sample, numbered in the order of their keys. Arrays have a last entry for -1."""

    keys: Array
    means: Array  # Of the contradictions of the batch's rows, and of one more row with the table's mean.
    is_bad: Array
    is_habit: Array  # Whether it is bad, and most of it looks like one other class. That may be the group's convention.
    confusions: PairTable  # By label and predicted class, for `ErrorTerms.confusion`.
    log_sizes: Array  # By class.
    outside_catalogue: Array  # By class.

    @classmethod
    def fit(cls, scores: Scores, groups: Array, weights: Array, in_catalogue: Array, excused: Array) -> "Batches":
        """`in_catalogue` is by class. The `excused` rows count as not contradicted."""
        keys, first, batches = np.unique(_keys(groups, scores.labels), return_index=True, return_inverse=True)
        size, own = len(keys) + 1, contradictions(scores) * ~excused
        totals = np.bincount(batches, weights, size)
        means = (np.bincount(batches, weights * own, size) + np.average(own, weights=weights)) / (totals + 1)
        is_bad = (
            (means >= _BAD)
            & (np.bincount(batches, minlength=size) >= _FEWEST_TEXTS)
            & (np.append(groups[first], 0) > 0)
        )
        predictions, commonest = PairTable.summed(batches, scores.predicted, weights), np.zeros(size)
        np.maximum.at(commonest, predictions.first, predictions.values)

        sizes = np.bincount(scores.labels, weights, len(in_catalogue))
        pairs = PairTable.summed(scores.labels, scores.predicted, weights * ~scores.agrees)
        confusions = pairs.with_values(np.sqrt((pairs.values - 1).clip(0) / (sizes[pairs.first] + _PRIOR_ROWS)))
        is_habit = is_bad & (commonest > totals / 2)
        return cls(keys, means, is_bad, is_habit, confusions, np.log1p(sizes), in_catalogue.any() & ~in_catalogue)

    def find(self, groups: Array, labels: Array) -> Array:
        """Each row's batch, or -1 if the sample has no row of it."""
        keys = _keys(groups, labels)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    def terms(self, scores: Scores, batches: Array) -> ErrorTerms:
        labels, rows, first = scores.labels, np.arange(len(batches)), (scores.rivals >= 0).argmax(axis=1)
        rivals = scores.rivals[rows, first]
        leads = scores.rival_scores[rows, first].clip(0) * (rivals >= 0) - scores.label_scores.clip(0)
        means = np.where(batches < 0, (self.means[-1] + contradictions(scores)) / 2, self.means[batches])
        return ErrorTerms(
            constant=np.ones(len(rows)),
            rival_lead=leads / (scores.best_scores + 1),
            batch_contradiction=np.sqrt(means),
            log_words=np.log1p(scores.lengths),
            confusion=self.confusions(labels, scores.predicted),
            log_size_ratio=self.log_sizes[labels] - self.log_sizes[rivals],
            outside_catalogue=self.outside_catalogue[labels],
        )

    def error_probabilities(self, scores: Scores, batches: Array, has_group: Array) -> Array:
        terms = self.terms(scores, batches)
        in_group, without = (
            expit(sum(c * term for c, term in zip(coefficients, terms, strict=True)))
            for coefficients in (IN_GROUP, WITHOUT_GROUP)
        )
        found: Array = np.where(has_group, in_group, _MOST_WITHOUT_GROUP * np.tanh(without / _MOST_WITHOUT_GROUP))
        return found


def _keys(groups: Array, labels: Array) -> Array:
    keys: Array = groups << np.uint64(24) | (labels + 1).astype(np.uint64)  # A group's hash has 33 bits.
    return keys
