"""What is known of each class as a whole: whether it is too rare to judge, and how odd a text must be to stand out."""

from dataclasses import dataclass

import numpy as np

from sortal.auditing.noise import FEWEST_IN_CORE, related
from sortal.auditing.odds import Odds
from sortal.auditing.panel import Evidence
from sortal.core import Array

_FEWEST_TO_JUDGE, _WELL_FILLED = 10, 30
_FAINT = 0.2  # Of the score that nine in ten of a class's rows reach.
_MOST_OUTLIERS, _MOST_STRANGERS = 0.01, 0.002  # Shares of a class, and of the table.
_LEAST_KNOWN, _LEAST_SCORE = 0.3, 4.0


@dataclass(frozen=True)
class Guards:
    """Arrays over nodes, with a last entry for node -1."""

    rare: Array  # Too few rows to learn from, and more than stray errors would bring.
    fragile: Array  # The models recognise none of its rows, so repairs would drain it.
    faint: Array  # The score below which a text is an outlier, or -inf where such texts are common.
    is_tidy: bool  # Hardly any row that passes for right scores below that, whatever it scores for other classes.

    @classmethod
    def fit(cls, evidence: Evidence, weights: Array, wrong: Array, odds: Odds) -> "Guards":
        given, size = evidence.given, len(odds.tree) + 1
        sizes = np.bincount(given, weights, size)
        cores = np.bincount(given, weights * related(odds.tree, evidence.top, given), size)
        is_taught = (cores >= FEWEST_IN_CORE) | (odds.support.min(0) - sizes >= FEWEST_IN_CORE)
        fragile = ~is_taught & (odds.noise.inflow(sizes) < sizes / 3)
        texts = np.bincount(given, minlength=size)
        rare = (fragile & (texts < _FEWEST_TO_JUDGE)) | (~is_taught & (texts == 1))
        passed = evidence.take(wrong < 0.5)
        faint = _faint_scores(passed, size)
        strangers = np.count_nonzero(passed.own_score < faint[passed.given])
        return cls(rare, fragile, faint, bool(strangers <= 2 + _MOST_STRANGERS * len(passed.given)))

    def outliers(self, evidence: Evidence, fits: Array) -> Array:
        """In a tidy table, a text that does not fit its class stands out even if it is a little like another."""
        strangers = (evidence.own_score < self.faint[evidence.given]) & ~fits & self.is_tidy
        return _is_below(evidence, self.faint) | strangers


def is_unknown(evidence: Evidence) -> Array:
    """Whether the models know too little of each text to judge it."""
    unknown: Array = (evidence.signals[:, 1] < _LEAST_KNOWN) & (evidence.best_score < _LEAST_SCORE)
    return unknown | (evidence.top < 0)


def _faint_scores(evidence: Evidence, size: int) -> Array:
    given, scores = evidence.given, evidence.own_score
    counts = np.bincount(given, minlength=size)
    deciles = np.append(scores[np.lexsort((scores, given))], 0)[np.cumsum(counts) - counts + counts // 10]
    faint = np.where(counts >= _WELL_FILLED, _FAINT * deciles, -np.inf)
    below = np.bincount(given, _is_below(evidence, faint), size)
    return np.where((faint > 0) & (below <= 3 + _MOST_OUTLIERS * counts), faint, -np.inf)


def _is_below(evidence: Evidence, faint: Array) -> Array:
    """Little speaks for the given class, and not much more for any other."""
    limits = faint[evidence.given]
    return (evidence.own_score < limits) & (evidence.best_score < 2 * limits)
