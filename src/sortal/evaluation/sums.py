"""The sums behind every figure. Their size does not grow with the rows, and those of separate batches add with `+`.

A row's weight is 1, unless the rows are a sample in which each stands for several.
"""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from sortal.core import Array

CONFIDENCE_BINS = 300  # A multiple of the 15 bins for calibration and of the 100 for thresholds.
_MOST_CONFUSIONS = 200_000


@dataclass(frozen=True)
class _Sums:
    """Adds field by field. A list adds item by item, and a field that is None stays so."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(_added(getattr(self, part.name), getattr(other, part.name)) for part in fields(self)))


@dataclass(frozen=True)
class ShareSums(_Sums):
    """What a weighted share and its interval need: the weights and their squares, summed over hits and over all."""

    hits: float
    total: float
    hit_squares: float
    squares: float

    @classmethod
    def of(cls, hits: Array, weights: Array, squares: Array) -> Self:
        return cls(*(float(values.sum()) for values in (weights * hits, weights, squares * hits, squares)))


@dataclass(frozen=True)
class ConfidenceSums(_Sums):
    """For each bin of confidence: the weight of the guesses in it, of the right ones, and weight times confidence."""

    guessed: Array
    right: Array
    confidence: Array


@dataclass(frozen=True)
class ClassSums(_Sums):
    """For each node, two counts of rows and three sums of weights."""

    rows: Array  # The number of rows labelled with it.
    missed: Array  # The number of those that were guessed wrongly.
    true: Array  # The weight of the rows labelled with it.
    guessed: Array  # The weight of the rows guessed as it.
    right: Array  # The weight of the rows that are both: the true positives.


@dataclass(frozen=True)
class RuleSums(_Sums):
    """For each rule: the rows on which it fired; the weight of those that can judge it, and of the right ones."""

    fired: Array
    judged: Array
    right: Array


@dataclass(frozen=True)
class ConfusionSums:
    """The confusion matrix off its diagonal, as a list of cells. Past a limit the lightest cells are dropped."""

    truths: Array
    guesses: Array
    rows: Array
    weights: Array

    @classmethod
    def of(cls, truths: Array, guesses: Array, rows: Array, weights: Array) -> Self:
        """From cells that may repeat."""
        cells, places = np.unique(truths.astype(np.int64) << 32 | guesses, return_inverse=True)
        rows, weights = (np.bincount(places, values, len(cells)) for values in (rows, weights))
        kept = np.sort(np.argsort(-weights, kind="stable")[:_MOST_CONFUSIONS])
        return cls(cells[kept] >> 32, cells[kept] & 0xFFFFFFFF, rows[kept], weights[kept])

    def __add__(self, other: Self) -> Self:
        return self.of(*(np.append(getattr(self, part.name), getattr(other, part.name)) for part in fields(self)))


@dataclass(frozen=True)
class LevelTally(_Sums):
    """One level of the tree, over the rows that are labelled that deep."""

    rows: int
    accuracy: ShareSums
    money: ShareSums | None  # Accuracy weighted by each row's amount, if there are amounts.
    top_5: ShareSums
    bins: ConfidenceSums
    classes: ClassSums
    confusions: ConfusionSums


@dataclass(frozen=True)
class Tally(_Sums):
    """What a model did on some labelled rows. `metrics.figures` turns it into figures."""

    rows: int
    accuracy: ShareSums  # Of the exact label.
    money: ShareSums | None
    rows_with_money: int
    answered: ShareSums  # The rows that get a code at the default threshold,
    precision: ShareSums  # and those of them whose code is right.
    levels: list[LevelTally]
    rules: RuleSums
    unmatched: Counter[str]  # The rows of each label that the taxonomy lacks.
    left_out: Counter[str] = field(default_factory=Counter)  # The rows that were not scored, by the reason.


def _added(one: Any, other: Any) -> Any:
    if isinstance(one, list):
        return [a + b for a, b in zip(one, other, strict=True)]
    return None if one is None else one + other
