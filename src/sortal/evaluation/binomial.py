"""Exact binomial tests in a fixed sequence: how bold a model may be, and still be shown to reach a precision."""

import math

import numpy as np

from sortal.core import Array
from sortal.evaluation.intervals import CONFIDENCE

_RISK = 1 - CONFIDENCE
# The doubt that an answer may carry, as a multiple of the errors allowed, at which the sequence gets a share of the
# risk. With a single start, a test that had too few rows to pass would end the sequence before it began.
_STARTS = {0.1: 0.08, 0.25: 0.3, 0.5: 0.3, 0.9: 0.24, 1.6: 0.05, 3.0: 0.03}
_LARGEST_SHARE = _RISK * max(_STARTS.values())
_STEP = 1.03


def sequence(precision: float) -> tuple[Array, Array]:
    """The doubts to try, from the least up to 1, and the risk that each brings. Neither depends on the sample."""
    least = min(_STARTS) * (1 - precision)
    doubts = np.append(least * _STEP ** np.arange(math.ceil(-math.log(least, _STEP))), 1.0)
    places = np.searchsorted(doubts, np.minimum(np.array(list(_STARTS)) * (1 - precision), 1))
    return doubts, _RISK * np.bincount(places, list(_STARTS.values()), len(doubts))


def last_passed(answered: Array, wrong: Array, precision: float, risks: Array) -> int | None:
    """The last step that is shown to reach the precision. The chance that any such showing is false is at most 5%.

    A test that passes hands its risk on to the next, and one that fails loses it: Wiens's fallback procedure.
    """
    from scipy.special import bdtr

    chances = np.where(answered > 0, bdtr(wrong, answered, 1 - precision), 1.0)
    passed, risk = None, 0.0
    for step, chance in enumerate(chances):
        risk += risks[step]
        if risk and chance <= risk:
            passed = step
        else:
            risk = 0.0
    return passed


def fewest_answers(precision: float, risk: float = _RISK) -> int:
    """The fewest answers, all of them right, from which a test can show the precision."""
    return math.ceil(math.log(risk) / math.log(precision))


def rows_needed(shares: Array, precisions: Array, precision: float) -> float:
    """The size of sample, maybe infinite, that passes four times in five if the steps answer so much so well."""
    from scipy.special import ndtri

    hopeful = (precisions > precision) & (shares > 0)
    shares, hoped = shares[hopeful], precisions[hopeful]
    margin = ndtri(1 - _LARGEST_SHARE) * math.sqrt(precision * (1 - precision))
    margin += ndtri(0.8) * np.sqrt(hoped * (1 - hoped))
    answers = np.maximum((margin / (hoped - precision)) ** 2, fewest_answers(precision, _LARGEST_SHARE))
    return float((answers / shares).min(initial=np.inf))
