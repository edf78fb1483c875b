"""Scoring one batch of labelled rows, into the sums of `sums.py`."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.core.ragged import take_lists
from sortal.evaluation.sums import (
    CONFIDENCE_BINS,
    ClassSums,
    ConfidenceSums,
    ConfusionSums,
    LevelTally,
    RuleSums,
    ShareSums,
    Tally,
)
from sortal.model import Classifier, Ranking
from sortal.tables import codes_of


class _RowWeights:
    """What each row counts for, among rows and in money."""

    def __init__(self, rows: int, weights: Array | None, amounts: Array | None) -> None:
        self.weights = np.ones(rows) if weights is None else weights
        self._money = None if amounts is None else self.weights * amounts
        # The finite population correction: a row that was certain to be drawn adds nothing to the sampling error.
        self._correction = 1.0 if weights is None else (1 - 1 / weights).clip(min=0)

    def of_rows(self, hits: Array, among: Array | bool = True) -> ShareSums:
        weights = self.weights * among
        return ShareSums.of(hits, weights, weights * weights)

    def of_money(self, hits: Array, among: Array | bool = True) -> ShareSums | None:
        if self._money is None:
            return None
        money = self._money * among
        return ShareSums.of(hits, money, money * money * self._correction)


def tally(
    classifier: Classifier,
    texts: pa.Array,
    labels: pa.Array,
    truths: Array,
    level: int | None = None,
    weights: Array | None = None,
    amounts: Array | None = None,
) -> Tally:
    """Score a batch of labelled rows. `truths` are the nodes of `labels`, with -1, a miss, where there is none."""
    depth, weighing = classifier.level(level), _RowWeights(len(texts), weights, amounts)
    ranking = Ranking(*(part[:, :depth] for part in classifier.by_level(texts)))
    exact, codes = _is_exact(classifier, texts, truths, ranking), _default_codes(ranking, classifier.min_confidence)
    # A code is right if it is the label or an ancestor. One below a coarse label is judged as far as the label goes.
    right = classifier.taxonomy.contains(np.minimum(codes, truths), np.maximum(codes, truths))
    unmatched = pc.value_counts(codes_of(labels.take(np.flatnonzero(truths < 0))))
    return Tally(
        rows=len(texts),
        accuracy=weighing.of_rows(exact),
        money=weighing.of_money(exact),
        rows_with_money=0 if amounts is None else int(np.count_nonzero(amounts)),
        answered=weighing.of_rows(codes >= 0),
        precision=weighing.of_rows(right, codes >= 0),
        levels=[_at_level(classifier, texts, truths, ranking, level + 1, weighing) for level in range(depth)],
        rules=_by_rule(classifier, texts, truths, depth, weighing.weights),
        unmatched=Counter({count["values"]: count["counts"] for count in unmatched.to_pylist()}),
    )


def _is_exact(classifier: Classifier, texts: pa.Array, truths: Array, ranking: Ranking) -> Array:
    """Whether the model gives the very label. A label coarser than any that it gives is judged at its own level."""
    tree, depth = classifier.taxonomy, ranking.nodes.shape[1]
    columns = np.where(tree.is_leaf[truths], depth, np.minimum(tree.levels[truths], depth)) - 1
    guesses = ranking.nodes[np.arange(len(truths)), columns]
    if len(classifier.inner_labels) and depth == tree.depth:  # Otherwise the deepest guess is the likeliest label.
        is_given = tree.is_leaf[truths] | np.isin(truths, classifier.inner_labels)
        guesses = np.where(is_given, classifier.likeliest_labels(texts), guesses)
    exact: Array = (truths >= 0) & (guesses == classifier.ancestry[depth - 1, truths])
    return exact


def _default_codes(ranking: Ranking, min_confidence: float) -> Array:
    """The codes that `classify` gives by default: each row's deepest node that is confident enough, or -1."""
    codes = np.full(len(ranking.nodes), -1, np.int32)
    for nodes, confidences in zip(ranking.nodes.T, ranking.confidences.T, strict=True):
        codes = np.where(confidences >= min_confidence, nodes, codes)
    return codes


def _at_level(
    classifier: Classifier, texts: pa.Array, truths: Array, ranking: Ranking, level: int, weighing: _RowWeights
) -> LevelTally:
    tree = classifier.taxonomy
    guesses, confidences = ranking.nodes[:, level - 1], ranking.confidences[:, level - 1].astype(np.float64)
    judged = (truths < 0) | tree.is_leaf[truths] | (tree.levels[truths] >= level)
    truths = np.where(truths < 0, -1, classifier.ancestry[level - 1, truths])
    weights, right = weighing.weights * judged, (guesses == truths) & (truths >= 0)
    missed = np.flatnonzero(judged & ~right & (truths >= 0) & (guesses >= 0))
    in_top_5 = right.copy()
    if len(missed):
        in_top_5[missed] = (classifier.ranked(texts.take(missed), level, 5).nodes == truths[missed, None]).any(axis=1)
    bins, hits = np.minimum(confidences * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(np.intp), weights * right

    def by_bin(values: Array) -> Array:
        return np.bincount(bins, values, CONFIDENCE_BINS)

    def by_node(nodes: Array, values: Array) -> Array:
        return np.bincount(nodes + 1, values, len(tree) + 1)[1:]

    return LevelTally(
        rows=int(judged.sum()),
        accuracy=weighing.of_rows(right, judged),
        money=weighing.of_money(right, judged),
        top_5=weighing.of_rows(in_top_5, judged),
        bins=ConfidenceSums(by_bin(weights * (guesses >= 0)), by_bin(hits), by_bin(weights * confidences)),
        classes=ClassSums(
            rows=by_node(truths, judged),
            missed=by_node(truths, judged & ~right),
            true=by_node(truths, weights),
            guessed=by_node(guesses, weights),
            right=by_node(truths, hits),
        ),
        confusions=ConfusionSums.of(truths[missed], guesses[missed], np.ones(len(missed)), weights[missed]),
    )


def _by_rule(classifier: Classifier, texts: pa.Array, truths: Array, level: int, weights: Array) -> RuleSums:
    """A rule is right where the true node is one of its own or under one. A label above them all cannot judge it."""
    if not classifier.rules or (overrides := classifier.overrides(texts)) is None:
        return RuleSums(*np.zeros((3, 0)))
    fired, tree = overrides.rules, classifier.taxonomy
    rows = np.flatnonzero(fired >= 0)
    starts, nodes = take_lists(classifier.rules.node_starts, classifier.rules.nodes, fired[rows])
    owners, nodes = np.repeat(np.arange(len(rows)), np.diff(starts)), classifier.ancestry[level - 1, nodes]
    true = truths[rows][owners]
    right, above = (np.bincount(owners, tree.contains(*pair), len(rows)) > 0 for pair in ((nodes, true), (true, nodes)))
    sums = np.ones(len(rows)), weights[rows] * (right | ~above), weights[rows] * right
    return RuleSums(*(np.bincount(fired[rows], values, len(classifier.rules)) for values in sums))
