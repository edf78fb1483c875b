"""The trained sparse model, behind the `Scorer` protocol."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sortal.core.compiled import Array
from sortal.scorers.protocol import NO_NODES, WORD_POSITIONS, Candidates, Limits
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.lexicon import Lexicon, Tokens
from sortal.scorers.sparse.scoring import Beam, score_rows, token_weights
from sortal.scorers.sparse.weights import Weights

_BEAM = Beam(branches=12, nodes_per_branch=4, score_range=6.0, min_to_expand=0.01)
# Half the time, for the same guesses. A model keeps the beam with which it was calibrated.
_NARROW_BEAM = Beam(branches=6, nodes_per_branch=4, score_range=4.5, min_to_expand=0.04)
_NO_LIMITS = Limits(np.empty(0, np.int64), NO_NODES)


@dataclass(frozen=True)
class SparseScorer:
    """A linear model: the lexicon makes sparse vectors of texts, and the layout reads their scores as nodes."""

    lexicon: Lexicon
    weights: Weights
    layout: Layout
    inverse_temperature: float = 1.5  # Multiplies the scores: the inverse of a softmax temperature.

    @property
    def folding(self) -> Array:
        return self.lexicon.folding

    def candidates(
        self, texts: pa.Array | str | Tokens, width: int = 0, wanted: Array = NO_NODES, limits: Limits | None = None
    ) -> Candidates:
        """Score a batch of a few thousand texts. `width` asks for at least that many candidates, however unlikely."""
        tokens = texts if isinstance(texts, Tokens) else self.lexicon.tokens(texts)
        if len(wanted) and (len(wanted) != len(tokens.lengths) or wanted.max() >= len(self.layout.tree)):
            raise ValueError("`wanted` needs a node of this tree, or -1, for every text.")
        beam = _NARROW_BEAM if self.lexicon.parameters.narrow_beam else _BEAM
        beam = Beam(max(beam.branches, 2 * width), max(beam.nodes_per_branch, width), 40.0, 0.0) if width else beam
        model = self.weights, self.layout.arrays, self.inverse_temperature
        return Candidates(*score_rows(tokens, *model, beam, wanted.astype(np.int32), limits or _NO_LIMITS))

    def word_weights(self, texts: pa.Array, nodes: Array) -> Array:
        """See `Scorer.word_weights`. A word pair's weight is shared between its two words."""
        tokens = self.lexicon.tokens(texts)
        own, rivals = self._own_and_rival(self.candidates(tokens, 2), nodes)
        evidence = self.evidence(tokens, own) - self.evidence(tokens, rivals)
        rows = np.repeat(np.arange(len(nodes)) * WORD_POSITIONS, np.diff(tokens.starts))
        positions = tokens.positions, tokens.partners
        halves = (np.bincount(rows + at, evidence / 2, len(nodes) * WORD_POSITIONS) for at in positions)
        return np.add(*halves).reshape(len(nodes), WORD_POSITIONS)

    def _own_and_rival(self, found: Candidates, nodes: Array) -> tuple[Array, Array]:
        """The likeliest candidate within each row's node, and the likeliest outside the node's branch and path."""
        tree, order = self.layout.tree, np.argsort(found.probabilities, kind="stable")
        rows, candidates = np.repeat(np.arange(len(nodes)), np.diff(found.starts))[order], found.nodes[order]
        branches = np.append(self.layout.branches, -1)[self.layout.arrays.branch_of[nodes]]
        inside = tree.contains(nodes[rows], candidates)
        outside = ~tree.contains(branches[rows], candidates) & ~tree.contains(candidates, nodes[rows])
        outside &= nodes[rows] >= 0
        own, rivals = nodes.copy(), np.full(len(nodes), -1)
        own[rows[inside]], rivals[rows[outside]] = candidates[inside], candidates[outside]
        return own, rivals

    def evidence(self, tokens: Tokens, nodes: Array) -> Array:
        """What each token adds to the score of its row's node, in log odds. Nothing, for node -1."""
        columns = np.stack([head.columns[head.classes[nodes]] for head in self.layout.heads], axis=1)
        columns[nodes < 0] = -1
        scores = token_weights(tokens, self.weights, columns)
        evidence: Array = scores * tokens.values * np.float32(self.inverse_temperature)
        return evidence
