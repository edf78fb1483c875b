"""Out-of-fold scores: each row is scored by a model that saw neither it, its near duplicates nor its group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array, Progress, Settings, assign_folds, in_order, kernel
from sortal.core.ragged import take_lists
from sortal.core.threads import thread_count
from sortal.model.label_errors.classes import related
from sortal.scorers.dense import Classes, Encoder, fit_examples, fit_names
from sortal.scorers.dense.fitting import MOST_EXAMPLES
from sortal.scorers.fusion import FusedScorer
from sortal.scorers.protocol import BEST_SCORE, INVERSE_LENGTH, KNOWN_SHARE, Limits, Scorer
from sortal.scorers.sparse import Examples, fit
from sortal.taxonomy import Taxonomy

RIVALS = 6  # The candidates kept for a row.
_LOWEST_SCORE = -3.0
_ROWS_SCORED, _ROWS_READ = 2048, 1 << 15  # At once.
# In a large table, the learner finds out on some rows whether early words should count for more.
_FEWEST_FOR_TRIAL, _ROWS_TRIED = 20_000, 6_000
_MOST_WEIGHT = 1.5  # Of one example in training.
_MOST_ROWS_IN_PARALLEL, _MOST_FOLDS_AT_ONCE = 200_000, 4  # A smaller sample trains several folds at once.


class Scores(NamedTuple):
    """What the models say of some rows. A score is a logit, and is about 0 for a class that no word speaks for."""

    labels: Array  # The given class, or -1.
    label_scores: Array
    predicted: Array  # The class with the best score, or -1 if nothing is known of the text.
    rivals: Array  # Rows by RIVALS: the best classes that are not `related` to the label, padded with -1.
    rival_scores: Array
    agrees: Array  # Whether the predicted class is `related` to the label.
    best_scores: Array
    margins: Array  # By how much the best score leads the next.
    known_shares: Array  # The share of the text's words that the model knows.
    lengths: Array  # In words.
    folds: Array

    def take(self, rows: Array | slice) -> "Scores":
        return Scores(*(column[rows] for column in self))


@dataclass(frozen=True)
class OutOfFoldModels:
    """For each fold, a scorer trained on the other folds, or None if they were empty."""

    tree: Taxonomy
    scorers: Sequence[Scorer | None]
    sizes: Array  # Folds by classes: the weight of the examples that the fold's scorer was trained on.
    seed: int

    @classmethod
    def fit(
        cls,
        rows: Examples,
        background: list[Examples],
        tree: Taxonomy,
        folds: int,
        settings: Settings,
        encoder: str | None = None,
    ) -> "OutOfFoldModels":
        """Split `rows` by their `groups`, leaving out those of node -1. Every scorer also learns the `background`."""
        assert rows.groups is not None
        keys = rows.groups + np.uint64(1)  # So that the rows of the learner's trial are drawn apart from the folds.
        tried = _ROWS_TRIED / len(keys) if len(keys) > _FEWEST_FOR_TRIAL and not settings.epochs else 0.0
        row_folds, weights = assign_folds(rows.groups, folds, settings.seed) - 1, np.minimum(rows.weight, _MOST_WEIGHT)
        at_once = thread_count(settings.threads) if len(weights) < _MOST_ROWS_IN_PARALLEL and not encoder else 1
        threads = 1 if at_once > 1 else settings.threads
        each = replace(settings, quick=True, progress=Progress(), threads=threads, memory=settings.memory // 2)
        dense = fit_names(Encoder.open(encoder), Classes(tree, np.unique(rows.nodes.clip(0)))) if encoder else None

        def trained(fold: int) -> tuple[Scorer | None, Array]:
            chosen = np.flatnonzero((row_folds != fold) & (rows.nodes >= 0))
            parts = _in_parts(chosen, _ROWS_READ)
            batches = [Examples(rows.texts.take(at), rows.nodes[at], weights[at], tried, keys[at]) for at in parts]
            batches += background
            sizes = np.zeros(len(tree) + 1)
            for batch in batches:
                np.add.at(sizes, batch.nodes, batch.weight)
            sparse = fit(batches, sum(len(batch.nodes) for batch in batches), tree, each) if batches else None
            settings.progress.advance(len(weights))
            if sparse is None or dense is None:
                return sparse, sizes
            encoded = chosen[chosen < MOST_EXAMPLES]
            return FusedScorer(sparse, fit_examples(dense, rows.texts.take(encoded), rows.nodes[encoded])), sizes

        scorers, sizes = zip(*in_order(trained, range(folds), min(at_once, _MOST_FOLDS_AT_ONCE)), strict=True)
        return cls(tree, scorers, np.stack(sizes), settings.seed)

    def scores(self, texts: pa.Array, labels: Array, keys: Array, limits: Limits | None = None) -> Scores:
        """Score each row with the scorer of its fold, which follows from its key as it did in training."""
        count, folds = len(labels), assign_folds(keys, len(self.scorers), self.seed) - 1
        classes, probabilities = np.full((count, RIVALS), -1, np.int32), np.zeros((count, RIVALS))
        label_logs, best, known, lengths = np.zeros((4, count))
        for fold, scorer in enumerate(self.scorers):
            if scorer is None:
                continue
            for rows in _in_parts(np.flatnonzero(folds == fold), _ROWS_SCORED):
                within = limits and Limits(*take_lists(limits.starts, limits.nodes, rows))
                found = scorer.candidates(texts.take(rows), RIVALS // 2, labels[rows], within)
                classes[rows], probabilities[rows] = _likeliest(found.starts, found.nodes, found.probabilities, RIVALS)
                label_logs[rows], known[rows] = found.wanted.sum(axis=1), found.signals[:, KNOWN_SHARE]
                best[rows], lengths[rows] = np.expm1(found.signals[:, BEST_SCORE]), 1 / found.signals[:, INVERSE_LENGTH]
        # Log probabilities differ from scores by a constant for each row, which the best score gives.
        logs, is_listed = np.log(probabilities + 1e-40), classes >= 0
        scores = np.where(is_listed, best[:, None] + logs - logs[:, :1], 0).clip(_LOWEST_SCORE)
        own = np.where(is_listed[:, 0], best + label_logs - logs[:, 0], 0).clip(_LOWEST_SCORE, best)
        agree = related(self.tree, classes, labels[:, None])
        own = np.maximum(own, np.where(agree, scores, _LOWEST_SCORE).max(axis=1))
        rivals, margins = np.where(agree, -1, classes), best - scores[:, 1]
        return Scores(labels, own, classes[:, 0], rivals, scores, agree[:, 0], best, margins, known, lengths, folds)


def _in_parts(rows: Array, size: int) -> list[Array]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


@kernel
def _likeliest(starts: Array, nodes: Array, probabilities: Array, width: int) -> tuple[Array, Array]:
    """Each row's `width` likeliest candidates in order, padded with -1, and their probabilities. An insertion sort."""
    best, found = np.full((len(starts) - 1, width), -1, np.int32), np.zeros((len(starts) - 1, width), np.float32)
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            place = width - 1
            if probabilities[i] > found[row, place]:
                while place and found[row, place - 1] < probabilities[i]:
                    best[row, place], found[row, place] = best[row, place - 1], found[row, place - 1]
                    place -= 1
                best[row, place], found[row, place] = nodes[i], probabilities[i]
    return best, found
