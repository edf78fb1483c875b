"""The heart of a model: from a batch of texts to nodes with their confidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.core.ragged import starts_of, take_lists
from sortal.errors import InputError
from sortal.model import picking
from sortal.model.corrections import Corrections
from sortal.model.picking import COARSE, CODED, RULE
from sortal.model.rules import Rules
from sortal.scorers import Candidates, Limits
from sortal.scorers.sparse import SparseScorer
from sortal.taxonomy import Taxonomy

_SLICE = 4096  # Rows scored at once: their tokens stay in the processor's cache.
Texts: TypeAlias = pa.Array | str


class Answers(NamedTuple):
    """For each row: nodes, or -1; the confidence of the code, or else of the guess; and the rule that fired, or -1."""

    codes: Array
    guesses: Array
    confidences: Array
    statuses: Array
    rules: Array


class Ranking(NamedTuple):
    """A row for each text, of nodes padded with -1 and of their confidence."""

    nodes: Array
    confidences: Array


class _Settled(NamedTuple):
    """What rules and corrections have decided, before any score."""

    nodes: Array
    by_rule: Array
    rules: Array
    limits: Limits


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    """A trained model. Its methods take a string array with no nulls, or one text, and are safe in threads."""

    taxonomy: Taxonomy
    scorer: SparseScorer
    curve: Array  # Turns raw probability into confidence.
    labelled: Array  # The inner nodes that labelled rows have used.
    rules: Rules | None = None
    corrections: Corrections = field(default_factory=Corrections)
    info: dict[str, Any] = field(default_factory=dict)  # What it was trained on: JSON.
    extras: dict[str, Array] = field(default_factory=dict)  # Further named arrays, saved with the model.
    meaning: Any = None  # A `meaning.Meaning`, if the model has an encoder to give a second opinion on unsure texts.
    name: str = "unsaved"

    def __repr__(self) -> str:
        return f"<Sortal model {self.name!r}: {len(self.taxonomy):,} nodes, {self.taxonomy.depth} deep>"

    def level(self, level: int | None) -> int:
        """The level to answer at: the one asked for, and by default or at most the deepest."""
        if level is not None and not (isinstance(level, int | np.integer) and level >= 1):
            raise InputError(f"There is no level {level!r}: the top of the tree is level 1.")
        return min(level or self.taxonomy.depth, self.taxonomy.depth)

    def candidates(self, texts: Texts, width: int = 0, limits: Limits | None = None) -> Candidates:
        """The raw likely nodes of a few thousand texts at most. Every answer is made from these."""
        found = self.scorer.candidates(texts, width, limits=limits)
        if self.meaning:
            found = self.meaning.refine(self, texts, found, width, limits)
        return found

    def answers(self, texts: Texts, level: int | None = None, min_confidence: float = 0.5) -> Answers:
        """For each text, the deepest node down to `level` whose confidence reaches `min_confidence`."""
        if not 0 <= min_confidence <= 1:
            raise InputError(f"--min-confidence is a probability from 0 to 1, such as 0.8, not {min_confidence:g}.")
        depth = self.level(level)
        return Answers(*_sliced(lambda some: self._answers(some, depth, float(min_confidence)), texts))

    def by_level(self, texts: Texts) -> Ranking:
        """The likeliest node at each level, in column `level - 1`. `answers` takes the deepest that is sure enough."""
        rulers = [(ancestors, self.taxonomy.is_leaf) for ancestors in self.ancestry]
        return Ranking(*_sliced(lambda some: self._ranked(some, rulers, 1), texts))

    def ranked(self, texts: Texts, level: int | None = None, most: int = 5) -> Ranking:
        """The `most` likeliest nodes at a level, the guess first."""
        rulers = [(self.ancestry[self.level(level) - 1], self.taxonomy.is_leaf)]
        return Ranking(*_sliced(lambda some: self._ranked(some, rulers, most), texts))

    def likeliest_labels(self, texts: Texts) -> Array:
        """The likeliest exact label of each text: a leaf, or an inner node that labelled rows have used."""
        stops = self.taxonomy.is_leaf.copy()
        stops[self.labelled] = True
        stops.flags.writeable = False
        return _sliced(lambda some: self._ranked(some, [(self.ancestry[-1], stops)], 1), texts)[0][:, 0]

    @cached_property
    def ancestry(self) -> Array:
        """Row `level - 1` holds each node's ancestor at that level."""
        return np.stack([self.taxonomy.ancestors_at(level + 1) for level in range(self.taxonomy.depth)])

    def _answers(self, texts: Texts, level: int, threshold: float) -> Answers:
        tree, settled = self.taxonomy, self._settled(texts)
        candidates = tuple(self.candidates(texts, limits=settled and settled.limits))
        decided = picking.decide(candidates, self.ancestry, tree.is_leaf, tree.levels, self.curve, level, threshold)
        codes, guesses, confidences, statuses, rules = decided
        if settled:
            rows = np.flatnonzero(settled.nodes >= 0)
            codes[rows], confidences[rows], rules = self.ancestry[level - 1, settled.nodes[rows]], 1, settled.rules
            statuses[rows] = np.where(
                settled.by_rule[rows], RULE, np.where(codes[rows] == guesses[rows], CODED, COARSE)
            )
        return Answers(codes, guesses, confidences, statuses, rules)

    def _ranked(self, texts: Texts, rulers: list[tuple[Array, Array]], most: int) -> tuple[Array, Array]:
        settled = self._settled(texts)
        limits = settled.limits if settled else None
        candidates = tuple(self.candidates(texts, limits=limits))
        columns = []
        for ancestors, stops in rulers:
            ruler = ancestors, stops, self.taxonomy.levels, self.curve
            nodes, confidences, _ = picking.rank(candidates, *ruler, 1)
            if settled:
                rows = np.flatnonzero(settled.nodes >= 0)
                confidences[rows, 0] = nodes[rows, 0] == ancestors[settled.nodes[rows]]
            if most > 1:
                others = picking.rank(tuple(self.candidates(texts, most, limits)), *ruler, most)
                nodes, confidences = _with_runners_up(nodes, confidences, *others[:2])
            columns.append((nodes, confidences))
        return np.hstack([column[0] for column in columns]), np.hstack([column[1] for column in columns])

    def _settled(self, texts: Texts) -> _Settled | None:
        """A correction comes before a rule. Either also limits the guess to its subtree."""
        if not self.rules and not len(self.corrections.keys):
            return None
        nothing = np.full(1 if isinstance(texts, str) else len(texts), -1, np.int32)
        corrected = (
            self.corrections.match(texts, self.scorer.lexicon.folding) if len(self.corrections.keys) else nothing
        )
        fired = np.where(corrected < 0, self.rules.match(texts), -1) if self.rules else nothing
        lengths = (corrected >= 0).astype(np.int64)
        nodes, subtrees = corrected, corrected[corrected >= 0]
        if self.rules:
            starts, allowed = take_lists(self.rules.node_starts, self.rules.nodes, fired[fired >= 0])
            lengths[fired >= 0] = np.diff(starts)
            nodes, subtrees = np.maximum(corrected, self.rules.forced[fired]), np.repeat(corrected, lengths)
            subtrees[subtrees < 0] = allowed
        return _Settled(nodes, fired >= 0, fired, Limits(starts_of(lengths), subtrees))


def _with_runners_up(first: Array, sureness: Array, nodes: Array, confidences: Array) -> tuple[Array, Array]:
    """Put the guess before the others of a wider ranking, which are no surer than it and share what it leaves."""
    others = np.argsort(nodes == first, axis=1, kind="stable")[:, :-1]
    nodes = np.where(first < 0, -1, np.take_along_axis(nodes, others, 1))
    confidences = np.minimum(np.take_along_axis(confidences, others, 1), sureness)
    confidences *= np.minimum(1, (1 - sureness) / (confidences.sum(1, keepdims=True) + 1e-9))
    return np.hstack([first, nodes]), np.hstack([sureness, confidences])


def slices(texts: pa.Array) -> Iterator[pa.Array]:
    """The texts, a few thousand at a time. An empty array gives one empty slice."""
    return (texts.slice(start, _SLICE) for start in range(0, max(len(texts), 1), _SLICE))


def _sliced(work: Callable[[Texts], tuple[Array, ...]], texts: Texts) -> tuple[Array, ...]:
    if isinstance(texts, str) or len(texts) <= _SLICE:
        return work(texts)
    return tuple(np.concatenate(part) for part in zip(*map(work, slices(texts)), strict=True))
