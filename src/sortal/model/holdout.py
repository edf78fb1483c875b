"""Held-out rows, scored by a scorer that was trained without them. They calibrate a model and measure its accuracy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.model import picking
from sortal.model.calibration import (
    DOUBTFUL_INVERSE_TEMPERATURE,
    Outcomes,
    default_curve,
    doubtful_curve,
    fit_curve,
    fit_inverse_temperature,
    tariff_curve,
)
from sortal.scorers import Candidates
from sortal.scorers.sparse import SparseScorer
from sortal.taxonomy import Taxonomy

FEWEST_HELD = 100  # With fewer distinct held-out texts, the default curve is the better guess.
_BATCH_ROWS = 600
_ROWS_FOR_TEMPERATURE = 3_000


class HeldBatch(NamedTuple):
    """Some rows of one fold, with their true nodes and the candidates that they were given."""

    fold: int
    texts: pa.Array
    nodes: Array
    candidates: Candidates


@dataclass
class Holdout:
    """Collects the held-out folds. Pass its `add` to the sparse scorer's `fit`."""

    taxonomy: Taxonomy
    is_trusted: Callable[[pa.Array, Array], Array] | None = None  # Given texts and their nodes.
    is_doubtful: bool = False  # No rows are held out, since too many labels are in doubt.
    batches: list[HeldBatch] = field(default_factory=list)
    distrusted: list[HeldBatch] = field(default_factory=list)  # They count in the summary, and calibrate nothing.
    inverse_temperature: float | None = None  # Fitted on the first fold.

    def add(self, scorer: SparseScorer, texts: pa.Array, nodes: Array, fold: int) -> None:
        """Score a fold's rows, which come in random order, with a scorer that has not seen them."""
        if self.is_trusted and not (trusted := self.is_trusted(texts, nodes)).all():
            others = texts.filter(pa.array(~trusted))
            self.distrusted.append(HeldBatch(fold, others, nodes[~trusted], scorer.candidates(others)))
            texts, nodes = texts.filter(pa.array(trusted)), nodes[trusted]
        if self.inverse_temperature is None:
            sample = texts[:_ROWS_FOR_TEMPERATURE], nodes[:_ROWS_FOR_TEMPERATURE]
            is_enough = len(texts.unique()) * 4 >= FEWEST_HELD
            fitted = fit_inverse_temperature(scorer, *sample) if is_enough else scorer.inverse_temperature
            self.inverse_temperature = fitted
        scorer = replace(scorer, inverse_temperature=self.inverse_temperature)
        for start in range(0, len(texts), _BATCH_ROWS):
            some = slice(start, start + _BATCH_ROWS)
            self.batches.append(HeldBatch(fold, texts[some], nodes[some], scorer.candidates(texts[some])))

    @property
    def rows(self) -> int:
        return sum(len(batch.nodes) for batch in self.batches)

    @property
    def is_enough(self) -> bool:
        """Whether there are enough distinct texts to calibrate on."""
        return bool(self.batches) and len(pa.chunked_array([b.texts for b in self.batches]).unique()) >= FEWEST_HELD

    def first(self, rows: int) -> "Holdout":
        """About so many of the rows, or all."""
        starts = np.cumsum([0, *(len(batch.nodes) for batch in self.batches)])
        return replace(self, batches=self.batches[: np.searchsorted(starts, rows)])

    def rescored(self, score: Callable[[HeldBatch], Candidates]) -> "Holdout":
        """The same rows with other candidates."""
        return replace(self, batches=[batch._replace(candidates=score(batch)) for batch in self.batches])

    def calibrated(self, scorer: SparseScorer) -> SparseScorer:
        """The finished scorer, with the fitted temperature."""
        if self.is_doubtful and not self.taxonomy.scheme.digits_by_level():
            return replace(scorer, inverse_temperature=DOUBTFUL_INVERSE_TEMPERATURE)
        if not self.is_enough or self.inverse_temperature is None:
            return scorer
        return replace(scorer, inverse_temperature=self.inverse_temperature)

    def curve(self) -> Array:
        """The calibration curve that fits these rows."""
        if not self.is_enough:
            if digits := self.taxonomy.scheme.digits_by_level():
                return tariff_curve(digits)
            return (doubtful_curve if self.is_doubtful else default_curve)(self.taxonomy.depth)
        outcomes = []
        for level in range(1, self.taxonomy.depth + 1):
            guesses = self._guesses(level)
            # A text that must get no code counts too: any guess for it is wrong.
            rows = (guesses.nodes >= 0) & (guesses.judged | (guesses.truths < 0))
            levels = self.taxonomy.levels[guesses.nodes[rows]]
            outcomes.append(Outcomes(guesses.probabilities[rows], guesses.signals[rows], levels, guesses.right[rows]))
        return fit_curve(outcomes, self.taxonomy.depth)

    def right(self) -> Array:
        """Levels by rows: whether the likeliest node is the true one."""
        return np.stack([self._guesses(level + 1).right for level in range(self.taxonomy.depth)])

    def accuracies(self) -> list[float]:
        """From the top level down, the accuracy on the rows that are labelled that deep."""
        levels = (self._guesses(level + 1) for level in range(self.taxonomy.depth))
        return [round(float(at.right.sum() / at.judged.sum()), 4) for at in levels if at.judged.any()]

    def summary(self) -> dict[str, Any] | None:
        """What a model records of its held-out rows. Leaving out the distrusted ones would flatter it."""
        if not self.batches:
            return None
        whole = replace(self, batches=self.batches + self.distrusted)
        levels = [{"level": level, "accuracy": accuracy} for level, accuracy in enumerate(whole.accuracies(), 1)]
        return {"rows": whole.rows, "levels": levels, "calibrated": self.is_enough}

    def _guesses(self, level: int) -> "_Guesses":
        tree, parts = self.taxonomy, []
        ancestors, curve = tree.ancestors_at(level), default_curve(tree.depth)
        for _, _, truths, candidates in self.batches:
            nodes, _, probabilities = picking.rank(candidates, ancestors, tree.is_leaf, tree.levels, curve, 1)
            judged = (truths >= 0) & (tree.is_leaf[truths] | (tree.levels[truths] >= level))
            right = judged & (nodes[:, 0] == ancestors[truths])
            parts.append((nodes[:, 0], probabilities[:, 0], candidates.signals, truths, judged, right))
        return _Guesses(*map(np.concatenate, zip(*parts, strict=True)))


class _Guesses(NamedTuple):
    """Each held-out row's likeliest node at one level."""

    nodes: Array
    probabilities: Array
    signals: Array
    truths: Array
    judged: Array  # Whether the row's label is deep enough to judge a guess at this level.
    right: Array
