"""Weighing an encoder against the words, on labelled rows that neither has seen."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize
from scipy.special import log_softmax

from sortal.core import Array, Settings, duplicate_keys, folding_table, held_keys, split_words, uniform
from sortal.model import picking
from sortal.model.background import background, examples_in
from sortal.model.calibration import FEWEST_HELD, fitted_curve
from sortal.model.classifier import Classifier
from sortal.model.meaning.opinion import Blend, Meaning
from sortal.model.training import Material, held_plan
from sortal.scorers.dense import Prototypes, fair_sample
from sortal.scorers.sparse import Examples, fit

_MOST_EXAMPLES, _MOST_HELD, _POOL = 6_000, 3_000, 100_000
_START = Blend(words=0.7, names=0.2, examples=0.5, sure=0.9)
_TRUST = 5.0  # How many rows' worth of evidence holds each weight to its start.


class Outcome(NamedTuple):
    blend: Blend
    curve: Array
    helps: bool
    summary: dict[str, Any]


class _Rows(NamedTuple):
    """Labelled texts, each with the fold in which it is held out, or 0."""

    texts: pa.Array
    nodes: Array
    folds: Array

    def take(self, rows: Array) -> "_Rows":
        return _Rows(self.texts.take(rows), self.nodes[rows], self.folds[rows])


class Trial:
    """Trains the words again without each fold, and lets the encoder see no example from that fold either."""

    def __init__(self, classifier: Classifier, meaning: Meaning, material: Material, settings: Settings) -> None:
        self._classifier, self._meaning, self._material, self._settings = classifier, meaning, material, settings
        self._rows = material.rows.rows if material.rows else 0
        self._share, self._folds = held_plan(self._rows, bool(material.rows and material.rows.group))
        self._catalogue = material.catalogue.read(classifier.taxonomy) if material.catalogue else None
        self._described = examples_in(classifier.taxonomy.descriptions(), 0.0 if self._rows >= 500 else 1.0)

    def examples(self, without_fold: int = -1) -> Prototypes:
        """The vectors of a sample of labelled rows and catalogue entries."""
        chosen, vectors = self._encoded
        classes = np.where(chosen.folds == without_fold, -1, self._meaning.classes.of[chosen.nodes])
        return Prototypes.of(vectors, classes, len(self._meaning.classes))

    def outcome(self) -> Outcome | None:
        """The best blend and what it gains, or None where too few rows can be held out."""
        foldable = np.flatnonzero(self._pool.folds)
        held = self._pool.take(np.random.default_rng(self._settings.seed).permutation(foldable)[:_MOST_HELD])
        if len(held.texts.unique()) < FEWEST_HELD:
            return None
        folds = [(self._without(fold), held.take(np.flatnonzero(held.folds == fold))) for fold in np.unique(held.folds)]
        self._settings.progress.begin("Weighing the encoder")
        blend = _fitted_blend([_evidence(classifier, rows) for classifier, rows in folds])
        before = _judged([(replace(classifier, meaning=None), rows) for classifier, rows in folds])
        after = _judged([(_with_blend(classifier, blend), rows) for classifier, rows in folds])
        changes = after.right.astype(int) - before.right
        at_level = changes[self._meaning.classes.level - 1]
        helps = bool(at_level.sum() > np.sqrt(np.abs(at_level).sum()) and changes.sum(axis=1).min() >= 0)
        accuracy = {
            name: round(float(side.right[-1].mean()), 4) for name, side in (("without", before), ("with", after))
        }
        trained_on = self._rows + (self._material.catalogue.rows if self._material.catalogue else 0)
        curve = fitted_curve(after.outcomes, self._classifier.taxonomy.depth)
        return Outcome(blend, curve, helps, {"rows": len(held.nodes), "trained_on": trained_on} | accuracy)

    def _labelled(self) -> Iterator[tuple[Examples, Array]]:
        """Batches with their folds. A group, or else a text with its near duplicates, stays in one fold."""
        rows = self._material.rows
        for batch in chain(rows.examples(self._classifier.taxonomy, self._share) if rows else (), [self._described]):
            keys = duplicate_keys(split_words(batch.texts, folding_table()))
            keys = held_keys(keys, batch.groups)
            folds = np.floor(uniform(keys, self._settings.seed) / max(batch.held_share, 1e-12)) + 1
            yield batch, np.where(folds <= self._folds, folds, 0).astype(np.int32)

    @cached_property
    def _pool(self) -> _Rows:
        """A sample of the labelled rows that is small enough to keep."""
        random, parts = np.random.default_rng(self._settings.seed), []
        for batch, folds in self._labelled():
            kept = random.random(len(folds)) * self._rows < np.where(folds, _MOST_HELD / self._share, _POOL)
            parts.append(_Rows(batch.texts, batch.nodes, folds).take(np.flatnonzero(kept)))
        return _joined(parts)

    @cached_property
    def _encoded(self) -> tuple[_Rows, Array]:
        """Labelled rows come first, since a catalogue is not worded as people type."""
        classes, advance = self._meaning.classes, self._settings.progress.advance
        parts = [self._pool.take(fair_sample(self._pool.texts, classes.of[self._pool.nodes], _MOST_EXAMPLES))]
        if self._catalogue:
            entries = _Rows(*self._catalogue, np.zeros(len(self._catalogue[1]), np.int32))
            room = max(_MOST_EXAMPLES - len(parts[0].nodes), 2 * len(classes))
            parts.append(entries.take(fair_sample(entries.texts, classes.of[entries.nodes], room)))
        chosen = _joined(parts)
        self._settings.progress.begin("Encoding examples", len(chosen.nodes))
        return chosen, self._meaning.encoder.encode(chosen.texts, advance)

    def _without(self, fold: int) -> Classifier:
        def batches() -> Iterator[Examples]:
            for batch, folds in self._labelled():
                rows = np.flatnonzero(folds != fold)
                if len(rows):
                    yield Examples(batch.texts.take(rows), batch.nodes[rows])
            yield from others

        tree, settings = self._classifier.taxonomy, self._settings
        others = background(tree, self._catalogue, self._rows, settings.seed)
        scorer = fit(batches(), self._rows + sum(len(batch.nodes) for batch in others), tree, settings)
        meaning = replace(self._meaning, examples=self.examples(fold), blend=_START)
        scorer = replace(scorer, inverse_temperature=self._classifier.scorer.inverse_temperature)
        return Classifier(tree, scorer, self._classifier.curve, self._classifier.labelled, meaning=meaning)


class _Judgement(NamedTuple):
    right: Array  # Levels by rows.
    outcomes: list[tuple[Array, Array, Array, Array]]  # As `fitted_curve` takes them.


def _judged(folds: list[tuple[Classifier, _Rows]]) -> _Judgement:
    rights, outcomes = [], []
    for classifier, rows in folds:
        tree, found, levels = classifier.taxonomy, classifier.candidates(rows.texts), []
        for level, ancestors in enumerate(classifier.ancestry, 1):
            ranked = picking.rank(tuple(found), ancestors, tree.is_leaf, tree.levels, classifier.curve, 1)
            nodes, probabilities = ranked[0][:, 0], ranked[2][:, 0]
            levels.append(tree.contains(ancestors[rows.nodes], nodes))
            told = (nodes >= 0) & (tree.is_leaf[rows.nodes] | (tree.levels[rows.nodes] >= level))
            outcomes.append((probabilities[told], found.signals[told], tree.levels[nodes[told]], levels[-1][told]))
        rights.append(np.stack(levels))
    return _Judgement(np.hstack(rights), outcomes)


def _evidence(classifier: Classifier, rows: _Rows) -> list[tuple[Array, Array]]:
    """The log odds of each unsure row, with its true class."""
    assert classifier.meaning
    truths, found = classifier.meaning.classes.of[rows.nodes], classifier.scorer.candidates(rows.texts)
    parts = ((some.odds, truths[some.rows]) for some in classifier.meaning.evidence(classifier, rows.texts, found))
    return [(odds[classes >= 0], classes[classes >= 0]) for odds, classes in parts]


def _fitted_blend(folds: list[list[tuple[Array, Array]]]) -> Blend:
    """The weights under which the true classes are likeliest."""
    start = np.array(_START[:3])

    def loss(weights: Array) -> tuple[float, Array]:
        total, slope = _TRUST * ((weights - start) ** 2).sum(), 2 * _TRUST * (weights - start)
        for odds, truths in (part for fold in folds for part in fold):
            logs, rows = log_softmax(np.einsum("ijk,k", odds, weights), axis=1), np.arange(len(truths))
            total -= logs[rows, truths].sum()
            slope += np.einsum("ij,ijk->k", np.exp(logs), odds) - odds[rows, truths].sum(axis=0)
        return total, slope

    bounds = [(0.05, 3), (0, 3), (0, 3)]
    words, names, examples = minimize(loss, start, jac=True, bounds=bounds, tol=1e-5).x.round(2).tolist()
    return Blend(words, names, examples, _START.sure)


def _with_blend(classifier: Classifier, blend: Blend) -> Classifier:
    assert classifier.meaning
    return replace(classifier, meaning=replace(classifier.meaning, blend=blend))


def _joined(parts: list[_Rows]) -> _Rows:
    texts, nodes, folds = zip(*parts, strict=True)
    return _Rows(
        pa.concat_arrays([t.cast(pa.large_string()) for t in texts]), np.concatenate(nodes), np.concatenate(folds)
    )
