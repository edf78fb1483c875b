"""The trained sparse model, behind the `Scorer` protocol."""

from dataclasses import dataclass

import pyarrow as pa

from sortal.core.compiled import Array
from sortal.scorers.protocol import NO_NODES, RIVALS_WIDTH, Candidates, Limits
from sortal.scorers.sparse.explaining import word_leads
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.lexicon import Lexicon, Tokens
from sortal.scorers.sparse.scoring import NARROW_BEAM, WIDE_BEAM, Beam, candidates_of
from sortal.scorers.sparse.weights import Weights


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
        return candidates_of(tokens, *self._model, [self._beam(width)], wanted, limits)[0]

    def usual_and_wider(self, texts: pa.Array | str, width: int, limits: Limits | None = None) -> list[Candidates]:
        """See `Scorer.usual_and_wider`."""
        return candidates_of(
            self.lexicon.tokens(texts), *self._model, [self._beam(0), self._beam(width)], limits=limits
        )

    def word_weights(self, texts: pa.Array, nodes: Array, rivals: Candidates | None = None) -> Array:
        """See `Scorer.word_weights`. A word pair's weight is shared between its two words."""
        tokens = self.lexicon.tokens(texts)
        rivals = rivals or self.candidates(tokens, RIVALS_WIDTH)
        return word_leads(tokens, self.weights, self.layout, rivals, nodes) * self.inverse_temperature

    @property
    def _model(self) -> tuple[Weights, Layout, float]:
        return self.weights, self.layout, self.inverse_temperature

    def _beam(self, width: int) -> Beam:
        beam = NARROW_BEAM if self.lexicon.parameters.narrow_beam else WIDE_BEAM
        return Beam(max(beam.branches, 2 * width), max(beam.nodes_per_branch, width), 40.0, 0.0) if width else beam
