"""What held-out rows teach a model in training: its calibration, and its accuracy on rows that it has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.model import picking
from sortal.model.calibration import FEWEST_HELD, fitted_curve, fitted_inverse_temperature, usual_curve
from sortal.model.classifier import Classifier, slices
from sortal.scorers.sparse import SparseScorer
from sortal.taxonomy import Taxonomy

_FOR_TEMPERATURE = 3_000


class Holdout:
    """Called with each fold of held-out rows and a scorer that has not seen them."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._inverse_temperature: float | None = None
        self._outcomes: list[tuple[Array, Array, Array, Array]] = []
        self._distinct = self._rows = 0
        self._judged, self._right = np.zeros(taxonomy.depth, int), np.zeros(taxonomy.depth, int)

    def __call__(self, scorer: SparseScorer, texts: pa.Array, nodes: Array, fold: int) -> None:
        if self._inverse_temperature is None:
            sample = scorer.lexicon.tokens(texts[:_FOR_TEMPERATURE])
            enough = len(texts.unique()) * 4 >= FEWEST_HELD
            self._inverse_temperature = (
                fitted_inverse_temperature(scorer, sample, nodes[:_FOR_TEMPERATURE])
                if enough
                else scorer.inverse_temperature
            )
        classifier = self._classifier(
            replace(scorer, inverse_temperature=self._inverse_temperature), usual_curve(self._taxonomy.depth)
        )
        done = 0
        for some in slices(texts):
            self._judge(classifier, some, nodes[done : done + len(some)])
            done += len(some)
        self._distinct, self._rows = self._distinct + len(texts.unique()), self._rows + len(texts)

    @property
    def is_enough(self) -> bool:
        return self._distinct >= FEWEST_HELD

    def calibrated(self, scorer: SparseScorer) -> Classifier:
        """The finished scorer as a model."""
        if not self.is_enough or self._inverse_temperature is None:
            return self._classifier(scorer, usual_curve(self._taxonomy.depth))
        return self._classifier(
            replace(scorer, inverse_temperature=self._inverse_temperature),
            fitted_curve(self._outcomes, self._taxonomy.depth),
        )

    def summary(self) -> dict[str, Any] | None:
        """The accuracy at each level, over the held-out rows that are labelled that deep."""
        levels = [
            {"level": level, "accuracy": round(float(right / judged), 4)}
            for level, (right, judged) in enumerate(zip(self._right, self._judged, strict=True), 1)
            if judged
        ]
        return {"rows": self._rows, "levels": levels, "calibrated": self.is_enough} if self._rows else None

    def _classifier(self, scorer: SparseScorer, curve: Array) -> Classifier:
        return Classifier(self._taxonomy, scorer, curve, np.empty(0, np.int32))

    def _judge(self, classifier: Classifier, texts: pa.Array, truths: Array) -> None:
        tree, candidates = self._taxonomy, classifier.candidates(texts)
        for level, ancestors in enumerate(classifier.ancestry, 1):
            ranked = picking.rank(tuple(candidates), ancestors, tree.is_leaf, tree.levels, classifier.curve, 1)
            nodes, _, probabilities = (column[:, 0] for column in ranked)
            judged = (truths >= 0) & (tree.is_leaf[truths] | (tree.levels[truths] >= level))
            right = judged & (nodes == ancestors[truths])
            self._judged[level - 1] += judged.sum()
            self._right[level - 1] += right.sum()
            rows = np.flatnonzero((judged | (truths < 0)) & (nodes >= 0))  # Any code is wrong for a text that has none.
            self._outcomes.append(
                (probabilities[rows], candidates.signals[rows], tree.levels[nodes[rows]], right[rows])
            )
