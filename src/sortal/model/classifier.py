"""The classifier, from texts to nodes with their confidence.

1. Corrections and keyword rules may force a text's node, or limit it to some subtrees.
2. The `Scorer` gives a few candidate nodes, with uncalibrated probabilities.
3. These are summed by ancestor at each level of the tree, and calibrated. The result is called confidence.
4. The text's code is its deepest node that reaches a threshold. Its guess is the likeliest node at the level asked
   for, however low its confidence.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.errors import InputError
from sortal.model import picking
from sortal.model.corrections import Corrections
from sortal.model.decisions import BY_RULE, UNDECIDED, Overrides, overrides, text_keys
from sortal.model.rules import Rules
from sortal.model.statuses import statuses_of
from sortal.scorers import Candidates, Scorer, Texts
from sortal.scorers.protocol import RIVALS_WIDTH
from sortal.taxonomy import Taxonomy

MIN_CONFIDENCE = 0.5
_SLICE = 4096  # Rows scored at once: their tokens stay in the processor's cache.


class Answers(NamedTuple):
    """For each row: nodes, or -1; the confidence of the code, or else of the guess; and the rule that fired, or -1."""

    codes: Array
    guesses: Array
    confidences: Array
    statuses: Array
    rules: Array


class Ranking(NamedTuple):
    """Two matrices with a row for each text: some nodes, padded with -1, and the confidence of each."""

    nodes: Array
    confidences: Array


class Scored(NamedTuple):
    """A few thousand texts with their candidates. It stands in for the texts, to ask more of them at less cost."""

    texts: Texts
    overrides: Overrides | None
    candidates: Candidates
    wider: Candidates  # At least as many as were asked for, however unlikely.


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    """A trained model. Its methods take a string array with no nulls, or one text, and are safe in threads."""

    taxonomy: Taxonomy
    scorer: Scorer
    curve: Array  # The calibration curve, which turns raw probability into confidence.
    inner_labels: Array  # The nodes that are not leaves, but that labelled rows have used.
    rules: Rules | None = None
    corrections: Corrections = field(default_factory=Corrections)
    info: dict[str, Any] = field(default_factory=dict)  # What it was trained on, as JSON values.
    name: str = "unsaved"

    @property
    def has_encoder(self) -> bool:
        """Whether a sentence encoder takes part in the scores, which makes them far slower."""
        return bool(self.info.get("encoder", {}).get("used"))

    @property
    def min_confidence(self) -> float:
        """The confidence that a code needs by default."""
        return float(self.info.get("min_confidence", MIN_CONFIDENCE))

    def level(self, level: int | None) -> int:
        """The level to answer at: the one asked for, and by default or at most the deepest."""
        if level is not None and not (isinstance(level, int | np.integer) and level >= 1):
            raise InputError(f"There is no level {level!r}: the top of the tree is level 1.")
        return min(level or self.taxonomy.depth, self.taxonomy.depth)

    def candidates(self, texts: Texts, width: int = 0) -> Candidates:
        """The scorer's raw candidates for a few thousand texts at most, before any correction or rule."""
        return self.scorer.candidates(texts, width)

    def corrected(self, texts: Texts) -> Array:
        """The node that a person gave each text, or -1."""
        if not len(self.corrections.keys):
            return np.full(1 if isinstance(texts, str) else len(texts), UNDECIDED, np.int32)
        return self.corrections.find(text_keys(texts, self.scorer.folding))

    def overrides(self, texts: Texts) -> Overrides | None:
        """What corrections and rules make of each text, or None if the model has neither."""
        if not self.rules and not len(self.corrections.keys):
            return None
        return overrides(texts, self.corrected(texts), self.rules)

    def scored(self, texts: Texts | Scored, most: int = 1) -> Scored:
        """A few thousand texts at most, scored within the limits of corrections and rules, for `most` answers each."""
        if isinstance(texts, Scored):
            return texts
        overridden = self.overrides(texts)
        limits = overridden.limits if overridden else None
        if most > 1:
            return Scored(texts, overridden, *self.scorer.usual_and_wider(texts, max(most, RIVALS_WIDTH), limits))
        candidates = self.scorer.candidates(texts, limits=limits)
        return Scored(texts, overridden, candidates, candidates)

    def answers(self, texts: Texts | Scored, level: int | None = None, min_confidence: float | None = None) -> Answers:
        """For each text, the deepest node down to `level` whose confidence reaches `min_confidence`."""
        min_confidence = self.min_confidence if min_confidence is None else min_confidence
        if not 0 <= min_confidence <= 1:
            raise InputError(f"`min_confidence=` is a probability from 0 to 1, such as 0.8, not {min_confidence:g}.")
        depth = self.level(level)
        return Answers(*sliced(lambda some: self._answers(some, depth, float(min_confidence)), texts))

    def by_level(self, texts: Texts) -> Ranking:
        """The likeliest node at each level, in column `level - 1`. `answers` takes the deepest that is sure enough."""
        return Ranking(*sliced(lambda some: self._ranked(some, self.ancestry, self.taxonomy.is_leaf, 1), texts))

    def ranked(self, texts: Texts | Scored, level: int | None = None, most: int = 5) -> Ranking:
        """The `most` likeliest nodes at a level, the guess first."""
        ancestors = self.ancestry[self.level(level) - 1, None]
        return Ranking(*sliced(lambda some: self._ranked(some, ancestors, self.taxonomy.is_leaf, most), texts))

    def likeliest_labels(self, texts: Texts) -> Array:
        """The likeliest exact label of each text: a leaf, or an inner node that labelled rows have used."""
        stops = self.taxonomy.is_leaf.copy()
        stops[self.inner_labels] = True
        stops.flags.writeable = False  # As `is_leaf` is, or the kernel would be compiled again.
        return Ranking(*sliced(lambda some: self._ranked(some, self.ancestry[-1:], stops, 1), texts)).nodes[:, 0]

    @cached_property
    def ancestry(self) -> Array:
        """Row `level - 1` holds each node's ancestor at that level."""
        return np.stack([self.taxonomy.ancestors_at(level + 1) for level in range(self.taxonomy.depth)])

    def _answers(self, texts: Texts | Scored, level: int, threshold: float) -> Answers:
        tree, (_, overridden, candidates, _) = self.taxonomy, self.scored(texts)
        decided = picking.decide(candidates, self.ancestry, tree.is_leaf, tree.levels, self.curve, level, threshold)
        codes, guesses, confidences = decided
        rules, by_rule = np.full(len(codes), -1, np.int32), None
        if overridden:
            rules, forced = overridden.rules, overridden.nodes >= 0
            codes[forced], confidences[forced] = self.ancestry[level - 1, overridden.nodes[forced]], 1
            by_rule = forced & (overridden.by == BY_RULE)
        statuses = statuses_of(codes, guesses, (tree.levels[codes] == level) | tree.is_leaf[codes], by_rule)
        return Answers(codes, guesses, confidences, statuses, rules)

    def _ranked(self, texts: Texts | Scored, ancestry: Array, stops: Array, most: int) -> Ranking:
        """`most` columns for each row of `ancestry`. `stops` marks the nodes that may be an answer above that level."""
        (_, overridden, candidates, wider), columns = self.scored(texts, most), []
        for ancestors in ancestry:
            cut = ancestors, stops, self.taxonomy.levels, self.curve
            nodes, confidences, _ = picking.rank(candidates, *cut, 1)
            if overridden:
                forced = overridden.nodes >= 0
                confidences[forced, 0] = nodes[forced, 0] == ancestors[overridden.nodes[forced]]
            if most > 1:
                nodes, confidences = _with_runners_up(nodes, confidences, *picking.rank(wider, *cut, most)[:2])
            columns.append((nodes, confidences))
        return Ranking(*map(np.hstack, zip(*columns, strict=True)))


def _with_runners_up(first: Array, confidence: Array, nodes: Array, confidences: Array) -> tuple[Array, Array]:
    """Put the guess first, then the other `nodes`. None gets more confidence than it, and all sum to at most 1."""
    others = np.argsort(nodes == first, axis=1, kind="stable")[:, :-1]
    nodes = np.where(first < 0, -1, np.take_along_axis(nodes, others, 1))
    confidences = np.minimum(np.take_along_axis(confidences, others, 1), confidence)
    confidences *= np.minimum(1, (1 - confidence) / (confidences.sum(1, keepdims=True) + 1e-9))
    return np.hstack([first, nodes]), np.hstack([confidence, confidences])


def slices(texts: pa.Array) -> Iterator[pa.Array]:
    """The texts, a few thousand at a time. An empty array gives one empty slice."""
    return (texts.slice(start, _SLICE) for start in range(0, max(len(texts), 1), _SLICE))


def sliced(work: Callable[[Any], tuple[Array, ...]], texts: Texts | Scored) -> tuple[Array, ...]:
    """Do some work on a few thousand texts at a time, and join its arrays."""
    if isinstance(texts, str | Scored) or len(texts) <= _SLICE:
        return work(texts)
    return tuple(np.concatenate(part) for part in zip(*map(work, slices(texts)), strict=True))
