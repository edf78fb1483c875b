"""The sparse and the dense scorer as one, by a product of experts. This is the only place where they are combined.

A class's logit is the dense scorer's logit plus a weight times the sparse scorer's log probability. Encoding is about a
thousand times slower than the sparse scorer, so a text that the sparse scorer is sure of keeps its sparse candidates.

The classes are the nodes that the dense scorer tells apart: the tree cut at one level (see `dense.Classes`).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.scorers.dense import DenseScorer, DenseWeights
from sortal.scorers.dense.class_probabilities import (
    allowed_classes,
    class_probabilities,
    replace_rows,
    rescored,
    rows_of,
    take_rows,
)
from sortal.scorers.protocol import BEST_SCORE, KNOWN_SHARE, NO_NODES, Candidates, Limits, Scorer, Texts
from sortal.scorers.sparse import SparseScorer

_ROWS_AT_ONCE = 256  # Each needs a few arrays as wide as there are classes.
_L2_PENALTY = 5.0  # Pulls each fitted weight towards the value that it started from.


class _Unsure(NamedTuple):
    """Some rows that the sparse scorer is unsure of, and what it says of them."""

    rows: Array
    texts: list[str]
    candidates: Candidates
    outside: Array  # The probability that no node fits the text, as when it names a service and the tree has goods.
    probabilities: Array  # Rows by classes.


@dataclass(frozen=True, eq=False)
class FusedScorer:
    """A `Scorer`. The dense scorer is asked where the sparse scorer's likeliest class is below `threshold`."""

    sparse: SparseScorer
    dense: DenseScorer
    sparse_weight: float = 0.4
    threshold: float = 0.98

    @property
    def folding(self) -> Array:
        return self.sparse.folding

    def candidates(
        self, texts: Texts, width: int = 0, wanted: Array = NO_NODES, limits: Limits | None = None
    ) -> Candidates:
        """See `Scorer.candidates`."""
        return self.fuse(texts, self.sparse.candidates(texts, width, wanted, limits), width, wanted, limits)

    def usual_and_wider(self, texts: Texts, width: int, limits: Limits | None = None) -> list[Candidates]:
        """See `Scorer.usual_and_wider`."""
        usual, wider = self.sparse.usual_and_wider(texts, width, limits)
        return [self.fuse(texts, usual, limits=limits), self.fuse(texts, wider, width, limits=limits)]

    def word_weights(self, texts: pa.Array, nodes: Array, rivals: Candidates | None = None) -> Array:
        """See `Scorer.word_weights`. Each of the two scorers finds its own rivals."""
        weights = self.sparse.word_weights(texts, nodes)
        for unsure in self._unsure(texts, self.sparse.candidates(texts)):
            dense = self.dense.word_weights(texts.take(unsure.rows), nodes[unsure.rows])
            weights[unsure.rows] = self.sparse_weight * weights[unsure.rows] + dense
        return weights

    def fuse(
        self, texts: Texts, found: Candidates, width: int = 0, wanted: Array = NO_NODES, limits: Limits | None = None
    ) -> Candidates:
        """The fused candidates, given those that the sparse scorer `found`."""
        classes, changes = self.dense.classes, []
        for rows, strings, candidates, outside, probabilities in self._unsure(texts, found, limits):
            logits = self.sparse_weight * np.log(probabilities * len(classes))
            logits = logits + self.dense.logits(strings, probabilities)
            fused = self.dense.softmax(logits, allowed_classes(limits, rows, classes))
            # A text with no known word, which is also likelier to have no class than any one, stays unknown.
            fused[(np.diff(candidates.starts) == 0) & (fused.max(axis=1) <= 1 - fused.sum(axis=1))] = 0
            fused *= 1 - outside[:, None]
            changes.append((rows, rescored(candidates, classes, fused, width, wanted[rows] if len(wanted) else wanted)))
        return replace_rows(found, changes) if changes else found

    def with_fitted_weights(self, held_out: Iterable[tuple[DenseScorer, pa.Array, Array, Candidates]]) -> "FusedScorer":
        """The scorer with the weights that minimise the log loss of held-out rows.

        A batch is a dense scorer that has not seen the rows, and their texts, true nodes and sparse candidates.
        """
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        batches, start = [], np.array([self.sparse_weight, *self.dense.weights])
        for dense, texts, nodes, found in held_out:
            for unsure in self._unsure(texts, found):
                scores = np.dstack([np.log(unsure.probabilities), dense.scores(unsure.texts, unsure.probabilities)])
                truths = np.append(dense.classes.of, -1)[nodes[unsure.rows]]
                batches.append((scores[truths >= 0].astype(np.float32), truths[truths >= 0]))

        def loss_and_gradient(weights: Array) -> tuple[float, Array]:
            loss, gradient = _L2_PENALTY * ((weights - start) ** 2).sum(), 2 * _L2_PENALTY * (weights - start)
            for scores, truths in batches:
                logs, rows = log_softmax(scores @ weights, axis=1), np.arange(len(truths))
                loss -= logs[rows, truths].sum()
                gradient += np.einsum("ij,ijk->k", np.exp(logs), scores) - scores[rows, truths].sum(axis=0)
            return loss, gradient

        bounds = [(0.05, 3)] + [(0, 3)] * len(self.dense.weights)
        weight, *others = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-5).x.round(2).tolist()
        return replace(self, sparse_weight=weight, dense=replace(self.dense, weights=DenseWeights(*others)))

    def _unsure(self, texts: Texts, found: Candidates, limits: Limits | None = None) -> Iterator[_Unsure]:
        """The rows that have a word and are below the threshold, except those that `limits` confines within a class."""
        column, classes = pa.array([texts], pa.large_string()) if isinstance(texts, str) else texts, self.dense.classes
        likeliest, outside = self._likeliest_and_outside(found)
        is_unsure = np.maximum(likeliest, outside) < self.threshold
        is_unsure &= pc.match_substring_regex(column, r"\pL\pL").to_numpy(zero_copy_only=False)
        if limits is not None and len(limits.starts):
            is_unsure[rows_of(limits.starts)[classes.tree.levels[limits.nodes] > classes.level]] = False
        chosen = np.flatnonzero(is_unsure)
        if len(chosen):  # The encoder is quicker on all at once, and caches the vectors.
            self.dense.encoder.encode(column.take(chosen))
        for start in range(0, len(chosen), _ROWS_AT_ONCE):
            rows = chosen[start : start + _ROWS_AT_ONCE]
            some = take_rows(found, rows)
            probabilities = class_probabilities(some, classes, outside[rows])
            yield _Unsure(rows, column.take(rows).to_pylist(), some, outside[rows], probabilities)

    def _likeliest_and_outside(self, found: Candidates) -> tuple[Array, Array]:
        """For each row, the sparse probability of its likeliest class, and of having no place in the tree."""
        count, rows, width = len(found.signals), rows_of(found.starts), len(self.dense.classes) + 1
        # Sum by row and class. Candidates above the classes are summed in column 0.
        cells, cell_of = np.unique(rows * width + self.dense.classes.of[found.nodes] + 1, return_inverse=True)
        sums, largest, likeliest = np.bincount(cell_of, found.probabilities), np.zeros(count), np.zeros(count)
        np.maximum.at(largest, cells // width, sums)
        np.maximum.at(likeliest, cells // width, sums * (cells % width > 0))
        # A branch that is not among the candidates scores 0, so it has exp(-best score) times the best's probability.
        best_scores = np.expm1(found.signals[:, BEST_SCORE].astype(np.float64))
        unlisted = len(self.sparse.layout.branches) * largest * np.exp(-best_scores)
        rest = (1 - np.bincount(rows, found.probabilities, count) - unlisted).clip(min=0)
        # With no candidates, either no word is known, or the known words speak for no node: the text is then outside.
        return likeliest, np.where(np.diff(found.starts) > 0, rest, found.signals[:, KNOWN_SHARE].clip(0, 1))


def sparse_part(scorer: Scorer) -> SparseScorer:
    """A model's sparse scorer, whether or not it is fused with a dense one."""
    sparse = scorer.sparse if isinstance(scorer, FusedScorer) else scorer
    assert isinstance(sparse, SparseScorer)
    return sparse
