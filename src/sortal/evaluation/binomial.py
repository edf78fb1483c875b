"""Exact binomial tests in a fixed sequence, to find the loosest threshold at which a precision is still reached.

A threshold is given as a tolerance: the most error probability, 1 - confidence, that an answer may have.
"""

import math

import numpy as np

from sortal.core import Array
from sortal.evaluation.intervals import CONFIDENCE

_ALPHA = 1 - CONFIDENCE
# The significance level is divided among six points of the sequence: {tolerance / (1 - precision): share of alpha}.
# If the first test had all of it, and too few answers to pass, no later test could pass.
_ENTRY_POINTS = {0.1: 0.08, 0.25: 0.3, 0.5: 0.3, 0.9: 0.24, 1.6: 0.05, 3.0: 0.03}
_LARGEST_ALPHA = _ALPHA * max(_ENTRY_POINTS.values())
_STEP = 1.03


def sequence(precision: float) -> tuple[Array, Array]:
    """The tolerances to test, rising to 1, and the alpha that enters at each. Neither depends on the sample."""
    least = min(_ENTRY_POINTS) * (1 - precision)
    tolerances = np.append(least * _STEP ** np.arange(math.ceil(-math.log(least, _STEP))), 1.0)
    places = np.searchsorted(tolerances, np.minimum(np.array(list(_ENTRY_POINTS)) * (1 - precision), 1))
    return tolerances, _ALPHA * np.bincount(places, list(_ENTRY_POINTS.values()), len(tolerances))


def last_passed(answered: Array, wrong: Array, precision: float, alphas: Array) -> int | None:
    """The last step that is shown to reach the precision. The family-wise error rate is at most 5%.

    A test that passes hands its alpha on to the next, and one that fails loses it: Wiens's fallback procedure.
    """
    from scipy.special import bdtr

    p_values = np.where(answered > 0, bdtr(wrong, answered, 1 - precision), 1.0)
    passed, alpha = None, 0.0
    for step, p_value in enumerate(p_values):
        alpha += alphas[step]
        if alpha and p_value <= alpha:
            passed = step
        else:
            alpha = 0.0
    return passed


def fewest_answers(precision: float, alpha: float = _ALPHA) -> int:
    """The fewest answers, all of them right, from which a test can show the precision."""
    return math.ceil(math.log(alpha) / math.log(precision))


def rows_needed(shares: Array, precisions: Array, precision: float) -> float:
    """The sample size, maybe infinite, that gives 80% power if each step answers this share at this precision."""
    from scipy.special import ndtri

    can_pass = (precisions > precision) & (shares > 0)
    shares, expected = shares[can_pass], precisions[can_pass]
    margin = ndtri(1 - _LARGEST_ALPHA) * math.sqrt(precision * (1 - precision))
    margin += ndtri(0.8) * np.sqrt(expected * (1 - expected))
    answers = np.maximum((margin / (expected - precision)) ** 2, fewest_answers(precision, _LARGEST_ALPHA))
    return float((answers / shares).min(initial=np.inf))
