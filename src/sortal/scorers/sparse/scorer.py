"""A trained learner: texts in, a few likely nodes for each out."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sortal.core.compiled import Array
from sortal.scorers.protocol import Candidates, Limits
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.lexicon import Lexicon, Tokens
from sortal.scorers.sparse.scoring import score_rows, token_scores
from sortal.scorers.sparse.weights import Weights

NO_ROWS = np.empty(0, np.int32)
SIGNALS = 3
_BRANCHES, _LEAVES = 12, 4
_REACH = 6.0  # Nodes this far below the best score are not listed.
_WORTH_OPENING = 0.01  # Nor are the nodes under a branch that is this unlikely beside the best.


_FREE = Limits(np.empty(0, np.int64), NO_ROWS)


@dataclass(frozen=True)
class SparseScorer:
    lexicon: Lexicon
    weights: Weights
    layout: Layout
    inverse_temperature: float = 1.5  # Multiplies the scores: the inverse of a softmax temperature.

    def candidates(
        self, texts: pa.Array | str | Tokens, width: int = 0, wanted: Array = NO_ROWS, limits: Limits | None = None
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

    def evidence(self, tokens: Tokens, nodes: Array) -> Array:
        """What each token adds to the score of its row's node, in log odds. Nothing, for node -1."""
        columns = np.stack([layer.columns[layer.classes[nodes]] for layer in self.layout.layers], axis=1)
        columns[nodes < 0] = -1
        scores = token_scores(tokens.starts, tokens.ids, self.weights.starts, self.weights.cells, columns)
        evidence: Array = scores * tokens.values * np.float32(self.inverse_temperature)
        return evidence
