"""The judgement of a label: how likely it is to be wrong, what it should be, and whether to repair it.

1. `scores`: a model that has not seen the row scores its label and the best rival classes.
2. `noise`, `posterior`: the rows that the models are surest of show which mistakes are made and how often. Bayes' rule
   turns that and the scores into the probability of each true class. This finds errors that strike rows at random.
3. `batches`: a label is also in doubt if the models contradict it, and more so if they contradict its whole batch:
   the rows of one group, such as a buyer, that have that label.

The probability of a wrong label is the greater of those from steps 2 and 3. But where rows have groups, step 3 knows
more, so a posterior that is not sure enough for a repair is first replaced by the geometric mean of the two.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array, duplicate_keys, folding_table, held_keys, split_words
from sortal.model.label_errors.batches import Batches
from sortal.model.label_errors.classes import JudgedClasses
from sortal.model.label_errors.posterior import Posterior
from sortal.model.label_errors.scores import OutOfFoldModels, Scores
from sortal.scorers import Limits

SURE = 0.9  # The posterior from which a rival replaces the label.
_LIKELY = 0.6  # With groups and a catalogue, this is enough. If such a rival is wrong, the label mostly is too.
_DECISIVE_MARGIN = 6.0
_MOST_IF_UNDECIDABLE = 0.15  # Scales the probability of a wrong label that the text cannot decide. It is never flagged.
_LEAST_KNOWN_SHARE, _LEAST_SCORE = 0.3, 4.0  # A text that is below both is unknown to the models.


class Judgement(NamedTuple):
    """For each row. Nodes are those of the whole taxonomy, or -1."""

    wrong: Array  # The probability that the label is wrong.
    repairable: Array  # The posterior of a wrong label, where no overlap of two classes could explain it; or else 0.
    rivals: Array  # The likeliest node if the label is wrong.
    rival_shares: Array  # The probability that the rival is right, if the label is wrong.
    repair: Array  # Whether the rival should replace the label.
    by_catalogue: Array  # Whether that rests on the catalogue and the batch, and not on the posterior.
    is_leak: Array  # Whether rows that truly belong to the rival often get this label.
    predicted: Array  # The node with the best score, whatever the label.
    bad_batches: Array  # The number of the row's batch if that is a bad one, or -1.
    is_undecidable: Array  # Whether texts do not tell the label's class from the rival's.
    is_rare: Array  # Whether the label's class has too few examples to judge by.
    is_unknown: Array  # Whether the models know too little of the text.
    is_outlier: Array  # Whether the label has far less support than the other rows of its class have.
    is_empty: Array  # Whether the text has no word.
    folds: Array


class ClassFacts(NamedTuple):
    """For each class."""

    is_rare: Array
    may_lose_rows: Array  # False if the models cannot recognise the class, so that repairs would only drain it.
    in_catalogue: Array
    outlier_scores: Array  # A label that scores less is an outlier.


@dataclass(frozen=True, repr=False)
class Detector:
    """Made by `fit_detector`. It can be pickled, and no row's judgement depends on the rows that are judged with it."""

    classes: JudgedClasses
    models: OutOfFoldModels
    posterior: Posterior
    batches: Batches
    facts: ClassFacts
    uses_groups: bool
    text_decides: bool  # False if the texts say next to nothing of the labels.

    def judge(self, texts: pa.Array, nodes: Array, groups: Array | None, limits: Limits | None = None) -> Judgement:
        """Judge the label `nodes` of some texts. `limits` are the subtrees in which a row's rivals must lie."""
        words, of_node = split_words(texts, folding_table()), self.classes.of_node
        groups = groups if self.uses_groups and groups is not None else np.zeros(len(nodes), np.uint64)
        limits = limits and Limits(limits.starts, of_node[limits.nodes])
        scores = self.models.scores(texts, of_node[nodes], held_keys(duplicate_keys(words), groups), limits)
        return self.judge_scores(scores, groups)._replace(is_empty=np.diff(words.row_starts) == 0)

    def judge_scores(self, scores: Scores, groups: Array) -> Judgement:
        """The same for rows that are scored already, and have words."""
        labels, noise, facts, rows = scores.labels, self.posterior.noise, self.facts, np.arange(len(groups))
        batches, posteriors, has_group = self.batches.find(groups, labels), self._posteriors(scores), groups != 0
        at_random = posteriors[:, 1:].sum(axis=1)
        in_batch = self.batches.error_probabilities(scores, batches, has_group)
        rival_shares = posteriors[:, 1:-1] * (scores.rivals >= 0) / (at_random[:, None] + 1e-300)
        best = rival_shares.argmax(axis=1)
        rivals, shares = scores.rivals[rows, best], rival_shares[rows, best]

        is_untrained = self.models.sizes[scores.folds, labels] == 0
        is_rare = (facts.is_rare[labels] | is_untrained) & ~scores.agrees
        is_unknown = (scores.known_shares < _LEAST_KNOWN_SHARE) & (scores.best_scores < _LEAST_SCORE)
        is_unknown |= scores.predicted < 0
        is_judged = (labels >= 0) & ~is_rare & ~is_unknown
        is_separable = facts.may_lose_rows[labels] & noise.is_recognised[rivals] & (noise.overlaps(rivals, labels) == 0)
        is_undecidable = (noise.undecidable(rivals, labels) > 0) | (not self.text_decides)
        is_separable &= ~is_undecidable
        repairable = at_random * (is_judged & is_separable & ~self.batches.is_habit[batches])
        repair = repairable * shares >= SURE

        at_random = np.where(has_group & ~repair, np.sqrt(at_random * in_batch), at_random)
        wrong = np.maximum(at_random, in_batch) * np.where(is_undecidable, _MOST_IF_UNDECIDABLE, 1)
        # A catalogue shows what the label's class holds, whatever any group has filed there.
        by_catalogue = is_judged & has_group & facts.in_catalogue[labels] & ~repair
        by_catalogue &= (rivals == scores.predicted) & (wrong * shares >= _LIKELY)
        return Judgement(
            wrong=wrong,
            repairable=repairable,
            rivals=self.classes.nodes[rivals],
            rival_shares=shares,
            repair=repair | by_catalogue,
            by_catalogue=by_catalogue,
            is_leak=noise.leaks(rivals, labels) > noise.scattered(rivals, labels),
            predicted=self.classes.nodes[scores.predicted],
            bad_batches=np.where(self.batches.is_bad[batches] & self.text_decides, batches, -1),
            is_undecidable=is_undecidable,
            is_rare=is_rare,
            is_unknown=is_unknown,
            is_outlier=(scores.label_scores < facts.outlier_scores[labels]) & (is_unknown | ~scores.agrees),
            is_empty=np.zeros(len(rows), bool),
            folds=scores.folds,
        )

    def _posteriors(self, scores: Scores) -> Array:
        """Most labels of a large table win by far. Taking those as right saves a sixth of the time."""
        others = np.flatnonzero(~scores.agrees | (scores.margins < _DECISIVE_MARGIN))
        found = self.posterior(scores.take(others))
        posteriors = np.zeros((len(scores.labels), found.shape[1]))
        posteriors[:, 0], posteriors[others] = 1, found
        return posteriors


def best_threshold(wrong: Array, weights: Array, lowest: float = 0.2) -> float:
    """The threshold on `wrong` with the best expected F1. For calibrated probabilities it equals half that F1."""
    order = np.argsort(-wrong, kind="stable")
    found = np.cumsum((wrong * weights)[order])
    return max(lowest, float((found / (np.cumsum(weights[order]) + found[-1])).max()))
