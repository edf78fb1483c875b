"""A trained learner: texts in, a few likely nodes for each out."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sortal.core.compiled import Array
from sortal.scorers.protocol import NO_NODES, WORD_POSITIONS, Candidates, Limits
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.lexicon import Lexicon, Tokens
from sortal.scorers.sparse.scoring import score_rows, token_scores
from sortal.scorers.sparse.weights import Weights

_BRANCHES, _LEAVES = 12, 4
_REACH = 6.0  # Nodes this far below the best score are not listed.
_WORTH_OPENING = 0.01  # Nor are the nodes under a branch that is this unlikely beside the best.


_FREE = Limits(np.empty(0, np.int64), NO_NODES)


@dataclass(frozen=True)
class SparseScorer:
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
        layout = self.layout
        if len(wanted) and (len(wanted) != len(tokens.known) or wanted.max() >= len(layout.layers[0].classes) - 1):
            raise ValueError("`wanted` needs a node of this tree, or -1, for every text.")
        shape = (max(_BRANCHES, 2 * width), max(_LEAVES, width), *((40.0, 0.0) if width else (_REACH, _WORTH_OPENING)))
        return Candidates(
            *score_rows(
                (tokens.starts, tokens.ids, tokens.values, tokens.known, tokens.lengths),
                (self.weights.starts, self.weights.cells),
                layout.arrays,
                (layout.columns, layout.first_fine, self.inverse_temperature, *shape),
                wanted.astype(np.int32),
                *(limits or _FREE),
            )
        )

    def word_weights(self, texts: pa.Array, nodes: Array) -> Array:
        """See `Scorer.word_weights`. A word pair's weight is shared between its two words."""
        tokens = self.lexicon.tokens(texts)
        own, rivals = self._own_and_rival(self.candidates(tokens, 2), nodes)
        evidence = self.evidence(tokens, own) - self.evidence(tokens, rivals)
        rows = np.repeat(np.arange(len(nodes)) * WORD_POSITIONS, np.diff(tokens.starts))
        positions = tokens.sources & 255, tokens.sources >> 8
        halves = (np.bincount(rows + at, evidence / 2, len(nodes) * WORD_POSITIONS) for at in positions)
        return np.add(*halves).reshape(len(nodes), WORD_POSITIONS)

    def _own_and_rival(self, found: Candidates, nodes: Array) -> tuple[Array, Array]:
        """The likeliest candidate within each row's node, and the likeliest outside the node's branch and path."""
        tree, order = self.layout.tree, np.argsort(found.probabilities, kind="stable")
        rows, candidates = np.repeat(np.arange(len(nodes)), np.diff(found.starts))[order], found.nodes[order]
        branches = np.append(self.layout.branches, -1)[self.layout.layers[0].classes[nodes]]
        inside = tree.contains(nodes[rows], candidates)
        outside = ~tree.contains(branches[rows], candidates) & ~tree.contains(candidates, nodes[rows])
        outside &= nodes[rows] >= 0
        own, rivals = nodes.copy(), np.full(len(nodes), -1)
        own[rows[inside]], rivals[rows[outside]] = candidates[inside], candidates[outside]
        return own, rivals

    def evidence(self, tokens: Tokens, nodes: Array) -> Array:
        """What each token adds to the score of its row's node, in log odds. Nothing, for node -1."""
        columns = np.stack([layer.columns[layer.classes[nodes]] for layer in self.layout.layers], axis=1)
        columns[nodes < 0] = -1
        scores = token_scores(tokens.starts, tokens.ids, self.weights.starts, self.weights.cells, columns)
        evidence: Array = scores * tokens.values * np.float32(self.inverse_temperature)
        return evidence
