"""The sums behind every figure. Their size does not grow with the rows, and those of separate batches add up."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.core.ragged import take_lists
from sortal.model import Classifier, Ranking
from sortal.tables import codes_of

BINS = 300  # Of confidence: a multiple of the 15 for calibration and of the 100 for thresholds.
TOP = 5
USUAL_CONFIDENCE = 0.5
_MOST_PAIRS = 200_000


@dataclass(frozen=True)
class _Summable:
    def __add__(self, other: Self) -> Self:
        sums = (_added(getattr(self, part.name), getattr(other, part.name)) for part in fields(self))
        return type(self)(*sums)


@dataclass(frozen=True)
class Pairs:
    """Rows and weight for each pair of true node and guess. Past a limit the lightest pairs are forgotten."""

    keys: Array
    sums: Array

    @classmethod
    def of(cls, keys: Array, rows: Array, weights: Array) -> "Pairs":
        keys, places = np.unique(keys, return_inverse=True)
        sums = np.stack([np.bincount(places, values, len(keys)) for values in (rows, weights)])
        kept = np.argsort(-sums[1], kind="stable")[:_MOST_PAIRS] if len(keys) > _MOST_PAIRS else slice(None)
        return cls(keys[kept], sums[:, kept])

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs.of(np.append(self.keys, other.keys), *np.hstack([self.sums, other.sums]))


@dataclass(frozen=True)
class LevelTally(_Summable):
    """One level, over the rows that are labelled that deep."""

    shares: dict[str, Array]  # For each figure, the four sums that `share_of` takes.
    bins: Array  # By confidence: the weight of guesses, of right ones, and of their confidence.
    classes: Array  # By node, and last for none: the rows that have it; the weight that has it, is given it, and both.
    confusions: Pairs


@dataclass(frozen=True)
class Tally(_Summable):
    """What a model did on some labelled rows. Add tallies with `+`, and read the sum with `figures`."""

    rows: int
    shares: dict[str, Array]
    levels: list[LevelTally]
    rules: Array  # By rule: the rows on which it fired; the weight of those that can judge it, and of the right ones.
    unmatched: Counter[str]  # The rows of each label that the taxonomy lacks.
    left_out: Counter[str] = field(default_factory=Counter)


class _Weighing:
    """What each row counts for, among rows and in money."""

    def __init__(self, rows: int, weights: Array | None, amounts: Array | None) -> None:
        self.weights = np.ones(rows) if weights is None else weights
        self.money = None if amounts is None else self.weights * amounts
        # A row that a sample was certain to hold adds nothing to the error of a total.
        self._chanced = 1.0 if weights is None else (1 - 1 / weights).clip(min=0)

    def of_rows(self, hits: Array, among: Array | bool = True) -> Array:
        weights = self.weights * among
        return _sums(hits, weights, weights * weights)

    def accuracies(self, hits: Array, among: Array | bool = True) -> dict[str, Array]:
        if self.money is None:
            return {"accuracy": self.of_rows(hits, among)}
        money = self.money * among
        return {"accuracy": self.of_rows(hits, among), "money": _sums(hits, money, money * money * self._chanced)}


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
    depth, weighing = classifier.level(level), _Weighing(len(texts), weights, amounts)
    ranking = Ranking(*(part[:, :depth] for part in classifier.by_level(texts)))
    lost = pc.value_counts(codes_of(labels.take(np.flatnonzero(truths < 0))))
    return Tally(
        len(texts),
        weighing.accuracies(_is_exact(classifier, texts, truths, ranking))
        | _by_default(classifier, truths, ranking, weighing),
        [_at_level(classifier, texts, truths, ranking, level + 1, weighing) for level in range(depth)],
        _by_rule(classifier, texts, truths, depth, weighing.weights),
        Counter(dict(zip(lost.field(0).to_pylist(), lost.field(1).to_pylist(), strict=True))),
    )


def _is_exact(classifier: Classifier, texts: pa.Array, truths: Array, ranking: Ranking) -> Array:
    """Whether the model gives the very label. A label coarser than any that it gives is judged at its own level."""
    tree, depth = classifier.taxonomy, ranking.nodes.shape[1]
    columns = np.where(tree.is_leaf[truths], depth, np.minimum(tree.levels[truths], depth)) - 1
    guesses = ranking.nodes[np.arange(len(truths)), columns]
    if len(classifier.labelled) and depth == tree.depth:  # Otherwise the deepest guess is the likeliest label.
        is_given = tree.is_leaf[truths] | np.isin(truths, classifier.labelled)
        guesses = np.where(is_given, classifier.likeliest_labels(texts), guesses)
    exact: Array = (truths >= 0) & (guesses == classifier.ancestry[depth - 1, truths])
    return exact


def _by_default(classifier: Classifier, truths: Array, ranking: Ranking, weighing: _Weighing) -> dict[str, Array]:
    """What `classify` does at its usual threshold. A code below a coarse label is judged as far as the label goes."""
    codes = np.full(len(truths), -1, np.int32)
    for nodes, confidences in zip(ranking.nodes.T, ranking.confidences.T, strict=True):
        codes = np.where(confidences >= USUAL_CONFIDENCE, nodes, codes)
    right = classifier.taxonomy.contains(np.minimum(codes, truths), np.maximum(codes, truths))
    return {"answered": weighing.of_rows(codes >= 0), "precision": weighing.of_rows(right, codes >= 0)}


def _at_level(
    classifier: Classifier, texts: pa.Array, truths: Array, ranking: Ranking, level: int, weighing: _Weighing
) -> LevelTally:
    tree, places = classifier.taxonomy, len(classifier.taxonomy) + 1
    guesses, confidences = ranking.nodes[:, level - 1], ranking.confidences[:, level - 1].astype(np.float64)
    judged = (truths < 0) | tree.is_leaf[truths] | (tree.levels[truths] >= level)
    truths = np.where(truths < 0, -1, classifier.ancestry[level - 1, truths])
    weights, right = weighing.weights * judged, (guesses == truths) & (truths >= 0)
    missed = np.flatnonzero(judged & ~right & (truths >= 0) & (guesses >= 0))
    listed = right.copy()
    if len(missed):
        listed[missed] = (classifier.ranked(texts.take(missed), level, TOP).nodes == truths[missed, None]).any(axis=1)
    bins, hits = np.minimum(confidences * BINS, BINS - 1).astype(np.intp), weights * right
    true, guessed = truths.astype(np.intp) % places, guesses.astype(np.intp) % places
    by_node = (true, judged), (true, weights), (guessed, weights), (true, hits)
    return LevelTally(
        weighing.accuracies(right, judged) | {"top": weighing.of_rows(listed, judged)},
        np.stack([np.bincount(bins, sums, BINS) for sums in (weights * (guesses >= 0), hits, weights * confidences)]),
        np.stack([np.bincount(nodes, sums, places) for nodes, sums in by_node]),
        Pairs.of(true[missed] * places + guessed[missed], np.ones(len(missed)), weights[missed]),
    )


def _by_rule(classifier: Classifier, texts: pa.Array, truths: Array, level: int, weights: Array) -> Array:
    """A rule is right where the true node is one of its own or under one. A label above them all cannot judge it."""
    if not classifier.rules:
        return np.zeros((3, 0))
    fired, tree = classifier.rules.match(texts), classifier.taxonomy
    if len(classifier.corrections.keys):
        fired[classifier.corrections.match(texts, classifier.scorer.lexicon.folding) >= 0] = -1
    rows = np.flatnonzero(fired >= 0)
    starts, nodes = take_lists(classifier.rules.node_starts, classifier.rules.nodes, fired[rows])
    owners, nodes = np.repeat(np.arange(len(rows)), np.diff(starts)), classifier.ancestry[level - 1, nodes]
    true = truths[rows][owners]
    right, above = (np.bincount(owners, tree.contains(*pair), len(rows)) > 0 for pair in ((nodes, true), (true, nodes)))
    sums = np.ones(len(rows)), weights[rows] * (right | ~above), weights[rows] * right
    return np.stack([np.bincount(fired[rows], values, len(classifier.rules)) for values in sums])


def _sums(hits: Array, weights: Array, squares: Array) -> Array:
    return np.array([(weights * hits).sum(), weights.sum(), (squares * hits).sum(), squares.sum()])


def _added(one: Any, other: Any) -> Any:
    if isinstance(one, list):
        return [a + b for a, b in zip(one, other, strict=True)]
    return {name: one[name] + other[name] for name in one} if type(one) is dict else one + other
