"""Fitting a detector to a sample, in rounds. Each round trains without the errors that the one before it found."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings, folding_table, held_keys, in_order, split_words
from sortal.core.tokeniser import BASE
from sortal.model.background import catalogue_in
from sortal.model.label_errors.batches import Batches
from sortal.model.label_errors.classes import FEWEST_TEXTS, JudgedClasses
from sortal.model.label_errors.detector import ClassFacts, Detector, Judgement
from sortal.model.label_errors.noise import NoiseModel, fit_noise
from sortal.model.label_errors.pairs import PairTable
from sortal.model.label_errors.posterior import Posterior
from sortal.model.label_errors.sample import Sample
from sortal.model.label_errors.scores import OutOfFoldModels, Scores
from sortal.scorers.sparse import Examples
from sortal.taxonomy import Taxonomy

ROWS_AT_ONCE = 1 << 14
_SMALL = 3_000
# Up to so many examples, the number of folds in each round. In a small table every row and every error counts.
_ROUNDS = ((_SMALL, (5, 10, 10, 12)), (20_000, (4, 5, 10)), (120_000, (3, 5)), (float("inf"), (2, 3)))
# The probability of a wrong label from which a row is left out of the next round. Leaving out hard rows weakens the
# models, so a slight doubt is enough only where errors sway them more: in a small table, or in batches.
_DOUBT, _SLIGHT_DOUBT = 0.5, 0.2
_LEAST_SHARED = 0.8  # Groups are used if this share of the rows has a label that is known from elsewhere.
_LEAST_KAPPA, _KAPPA_ERRORS = 0.1, 1.5  # Its standard error is about 1 over the root of the number of rows.
_FEWEST_FOR_OUTLIERS, _OUTLIER_FRACTION, _MOST_OUTLIERS = 30, 0.2, 0.002
Columns = TypeVar("Columns", Scores, Judgement)


class FittedDetector(NamedTuple):
    """A detector, and what it makes of each entry of the sample that it was fitted to."""

    detector: Detector
    scores: Scores
    judgement: Judgement


def fit_detector(
    sample: Sample,
    taxonomy: Taxonomy,
    background: Sequence[Examples],
    settings: Settings,
    *,
    decided: tuple[Array, Array] | None = None,
    encoder: str | None = None,
    rounds: Sequence[int] = (),
) -> FittedDetector:
    """Fit to a sample that is not empty. The models also learn the `background`, such as node names and a catalogue.

    `decided` is a mask of the entries that people or rules have decided, and the nodes to learn for them. `rounds`
    gives the number of folds in each round, which by default depends on the number of examples.
    """
    classes = JudgedClasses.for_labels(taxonomy, sample["node"])
    tree, labels, weights = classes.tree, classes.of_node[sample["node"]], sample.weights
    background = [batch._replace(nodes=classes.of_node[batch.nodes]) for batch in background if len(batch.nodes)]
    is_listed = np.bincount(catalogue_in(background).nodes, minlength=len(tree) + 1) > 0
    uses_groups = _can_hold_out(sample["group"], labels, is_listed)
    groups = sample["group"] * uses_groups
    keys, examples = held_keys(sample["near"], groups), len(sample) + sum(len(batch.nodes) for batch in background)
    rounds = rounds or next(folds for most, folds in _ROUNDS if examples <= most)
    parts = [slice(start, start + ROWS_AT_ONCE) for start in range(0, len(sample), ROWS_AT_ONCE)]

    def fitted(nodes: Array, folds: int, encoder: str | None) -> FittedDetector:
        nodes = nodes if decided is None else np.where(*decided, nodes)
        rows = Examples(sample.texts, classes.of_node[nodes], weights, groups=keys)
        models = OutOfFoldModels.fit(rows, background, tree, folds, settings, encoder)
        threads, even = settings.threads, sample.unbiased
        scores = _joined(list(in_order(lambda at: models.scores(rows.texts[at], labels[at], keys[at]), parts, threads)))
        noise = fit_noise(scores.take(even), weights[even], keys[even], tree)
        posterior = Posterior.fit(scores.take(even), weights[even], noise, models.sizes.mean(axis=0))
        facts = _class_facts(scores, noise, is_listed)
        batches = Batches.fit(scores, groups, weights, is_listed, noise.undecidable(scores.predicted, labels) > 0)
        text_decides = bool(is_listed.any()) or _beats_chance(scores, weights)
        detector = Detector(classes, models, posterior, batches, facts, uses_groups, text_decides)
        judged = _joined(list(in_order(lambda at: detector.judge_scores(scores.take(at), groups[at]), parts, threads)))
        return FittedDetector(detector, scores, judged)

    settings.progress.begin("Looking for wrong labels", len(sample) * sum(rounds))
    nodes, doubt = sample["node"], _SLIGHT_DOUBT if uses_groups or examples <= _SMALL else _DOUBT
    for number, folds in enumerate(rounds[:-1]):
        found = fitted(nodes, folds, None)
        if not found.detector.text_decides:  # Further rounds would only confirm the first one's guesses.
            return found
        nodes = _cleaned(sample["node"], found.judgement, doubt)
        del found  # Frees its models.
        if 0 < number == len(rounds) - 2:
            nodes = _without_swaps(sample.texts, sample["node"], nodes)
    detector, scores, judgement = fitted(nodes, rounds[-1], encoder)
    facts = detector.facts._replace(outlier_scores=_outlier_scores(scores.take(judgement.wrong < _DOUBT), len(tree)))
    return FittedDetector(replace(detector, facts=facts), scores, judgement)


def _joined(parts: list[Columns]) -> Columns:
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def _can_hold_out(groups: Array, labels: Array, in_catalogue: Array) -> bool:
    """Whether the groups can judge each other. They cannot if there is only one, or if each has classes of its own."""
    numbers = np.unique(groups, return_inverse=True)[1]
    users = np.bincount(PairTable.summed(labels, numbers, np.ones(len(labels))).first)
    return bool(numbers.max() > 0 and np.mean((users[labels] > 1) | in_catalogue[labels]) >= _LEAST_SHARED)


def _beats_chance(scores: Scores, weights: Array) -> bool:
    """Whether the predictions agree with the labels clearly more than by chance: Cohen's kappa, less its error."""
    size, shares = max(scores.labels.max(), scores.predicted.max()) + 2, weights / weights.sum()
    by_chance = np.bincount(scores.labels + 1, shares, size) @ np.bincount(scores.predicted + 1, shares, size)
    least_kappa = _LEAST_KAPPA + _KAPPA_ERRORS / np.sqrt(len(weights))
    return bool(shares @ scores.agrees - by_chance >= least_kappa * (1 - by_chance) - 1e-9)


def _cleaned(nodes: Array, judgement: Judgement, doubt: float) -> Array:
    """The labels to train the next round on: the rival where that is likelier than not, and -1 where in doubt.

    Classes that the texts do not tell apart keep their rows, or the next round would learn a made-up line between them.
    """
    in_doubt = (judgement.wrong >= doubt) & ~judgement.is_rare & ~judgement.is_undecidable
    return np.where(
        judgement.repairable * judgement.rival_shares >= 0.5, judgement.rivals, np.where(in_doubt, -1, nodes)
    )


def _without_swaps(texts: pa.Array, given: Array, nodes: Array) -> Array:
    """Leave out a repair if most of its words are in rows that are repaired the other way.

    Two like texts with different labels can swap them, and would then confirm each other in the next round.
    """
    moved = np.flatnonzero((nodes != given) & (nodes >= 0))
    words = split_words(texts.take(moved), folding_table())
    lengths = np.diff(words.row_starts)
    old, new = (np.repeat(labels[moved], lengths).astype(np.uint64) for labels in (given, nodes))
    is_shared = np.isin((words.hashes * BASE + old) * BASE + new, (words.hashes * BASE + new) * BASE + old)
    shared = np.bincount(np.repeat(np.arange(len(moved)), lengths), is_shared, len(moved))
    nodes = nodes.copy()
    nodes[moved[2 * shared > lengths]] = -1
    return nodes


def _class_facts(scores: Scores, noise: NoiseModel, in_catalogue: Array) -> ClassFacts:
    texts = np.bincount(scores.labels, minlength=len(noise.sizes))
    # Where most classes are recognised, one that is not may simply be small, and swamped by random errors.
    is_swamped = (noise.scattered_inflows() > noise.sizes / 3) & (noise.is_recognised[texts > 0].mean() > 0.5)
    may_lose_rows = noise.is_recognised | is_swamped | in_catalogue
    is_rare = (~may_lose_rows & (texts < FEWEST_TEXTS)) | ((texts == 1) & ~in_catalogue)
    return ClassFacts(is_rare, may_lose_rows, in_catalogue, np.full(len(texts), -np.inf))


def _outlier_scores(trusted: Scores, classes: int) -> Array:
    """For each large class, a fraction of the score that nine in ten of its rows reach; or -inf if outliers abound."""
    labels, scores = trusted.labels, trusted.label_scores
    counts = np.bincount(labels, minlength=classes + 1)
    deciles = np.append(scores[np.lexsort((scores, labels))], 0)[np.cumsum(counts) - counts + counts // 10]
    limits = np.where(counts >= _FEWEST_FOR_OUTLIERS, _OUTLIER_FRACTION * deciles, -np.inf)
    are_few = np.count_nonzero(scores < limits[labels]) <= 2 + _MOST_OUTLIERS * len(labels)
    return np.where(are_few, limits, -np.inf)
