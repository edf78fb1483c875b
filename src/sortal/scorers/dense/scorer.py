"""The dense scorer: it embeds a text with a sentence encoder, and scores each class in three ways.

They are a logistic head trained on the labelled examples, the text's cosine with the class's nearest example, and
its cosine with the class's name. A class's logit is their weighted sum.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array, folding_table
from sortal.core.tokeniser import spellings
from sortal.errors import InputError
from sortal.scorers.dense.class_probabilities import allowed_classes, rescored
from sortal.scorers.dense.classes import Classes
from sortal.scorers.dense.encoder import Encoder
from sortal.scorers.dense.head import Head
from sortal.scorers.dense.names import Names
from sortal.scorers.dense.prototypes import Prototypes
from sortal.scorers.protocol import NO_NODES, WORD_POSITIONS, Candidates, Limits, Texts

_LOGITS_PER_COSINE = 10.0  # Puts the cosine with an example on the scale of the other two scores.
_NO_CLASS_SCORE = 2.5  # What a class must score to be likelier than "none of them".
_EXPLAINED_WORDS = 16  # Explaining a word costs one more pass of the encoder.


class DenseWeights(NamedTuple):
    """The weight of each of the three scores."""

    names: float
    examples: float
    head: float


@dataclass(frozen=True, eq=False)
class DenseScorer:
    """A `Scorer` that tells `classes` apart. The encoder is opened when the first text needs it."""

    encoder_name: str
    classes: Classes
    names: Names
    examples: Prototypes
    head: Head
    weights: DenseWeights

    @cached_property
    def encoder(self) -> Encoder:
        encoder = Encoder.open(self.encoder_name)
        if not self.names.are_from(encoder):
            encoder = encoder.unprompted
        if not self.names.are_from(encoder):
            raise InputError(
                f"The encoder {self.encoder_name!r} is not the one that this model was trained with: its weights "
                "have changed. Put the earlier one back, or train the model again."
            )
        return encoder

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens the encoder for itself."""
        return {name: value for name, value in vars(self).items() if name != "encoder"}

    @property
    def folding(self) -> Array:
        return folding_table()

    def candidates(
        self, texts: Texts, width: int = 0, wanted: Array = NO_NODES, limits: Limits | None = None
    ) -> Candidates:
        """See `Scorer.candidates`."""
        listed = [texts] if isinstance(texts, str) else texts.to_pylist()
        rows, signals = np.arange(len(listed)), np.zeros((len(listed), 3), np.float32)
        nothing = NO_NODES, NO_NODES, np.empty(0, np.float32), signals, np.zeros((len(wanted), 2), np.float32)
        probabilities = self.softmax(self.logits(listed), allowed_classes(limits, rows, self.classes))
        return rescored(
            Candidates(np.zeros(len(rows) + 1, np.int64), *nothing), self.classes, probabilities, width, wanted
        )

    def word_weights(self, texts: pa.Array, nodes: Array) -> Array:
        """See `Scorer.word_weights`. By occlusion: a word's weight is how far the lead falls when it is left out."""
        weights, classes = np.zeros((len(texts), WORD_POSITIONS)), np.append(self.classes.of, -1)[nodes]
        for row in np.flatnonzero((classes >= 0) & (len(self.classes) > 1)):
            words = spellings(texts[row].as_py()[:1000], self.folding)
            shorter = [" ".join(words[:at] + words[at + 1 :]) for at in range(len(words[:_EXPLAINED_WORDS]))]
            logits, own = self.logits([" ".join(words), *shorter]), classes[row]
            rival = np.where(np.arange(len(self.classes)) == own, -np.inf, logits[0]).argmax()
            leads = logits[:, own] - logits[:, rival]
            weights[row, : len(shorter)] = leads[0] - leads[1:]
        return weights

    def logits(self, texts: list[str], prior: Array | None = None) -> Array:
        """Rows by classes: the weighted sum of `scores`."""
        return np.asarray((self.scores(texts, prior) * np.array(self.weights)).sum(axis=2))

    def scores(self, texts: list[str], prior: Array | None = None) -> Array:
        """Rows by classes by the three scores, in the order of `DenseWeights`. One whose weight is 0 is left at 0.

        A class with no name or no example gets the mean score of the others, weighted by the probabilities in `prior`.
        So it neither gains nor loses against the classes that are likely.
        """
        encoder, vectors = self.encoder, self.encoder.encode(texts)
        scores = np.zeros((len(texts), len(self.classes), len(self.weights)), np.float32)
        prior = np.ones(scores.shape[:2]) if prior is None else prior
        ways: tuple[Callable[[], Array], ...] = (
            lambda: self.names.scores(encoder, texts),
            lambda: _LOGITS_PER_COSINE * encoder.above_chance(self.examples.nearest(vectors)),
            lambda: self.head.logits(vectors),
        )
        for column, (score, weight, present) in enumerate(zip(ways, self.weights, self._present, strict=True)):
            if weight and present.any():
                known, shares = score(), prior * present
                means = (known * shares).sum(axis=1) / shares.sum(axis=1)
                scores[..., column] = np.where(present, known, means[:, None])
        return scores

    def softmax(self, logits: Array, allowed: Array) -> Array:
        """Probabilities of the allowed classes. Where all are allowed, "none of them" takes a share too."""
        in_use = sum(weight * present.any() for weight, present in zip(self.weights, self._present, strict=True))
        no_class = np.where(allowed.all(axis=1), _NO_CLASS_SCORE * in_use, -np.inf)
        logits = np.column_stack([np.where(allowed, logits, -np.inf), no_class])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds[:, :-1] / odds.sum(axis=1, keepdims=True))

    @property
    def _present(self) -> tuple[Array, Array, Array]:
        """For each score, the classes that it can judge."""
        return self.names.views.present, self.examples.present, self.head.present
