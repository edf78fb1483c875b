"""Shares with their intervals, from rows that may have weights."""

from typing import NamedTuple

import numpy as np

from sortal.core import Array

CONFIDENCE = 0.95


class Share(NamedTuple):
    """An estimate and its 95% interval."""

    estimate: float
    low: float
    high: float


def weighted_share(hits: Array, weights: Array | None = None) -> Share:
    """The weighted share of rows that are hits. With equal weights the interval is the exact binomial one."""
    hits = np.asarray(hits, np.float64)
    weights = np.ones(len(hits)) if weights is None else np.asarray(weights, np.float64)
    squares = weights * weights
    return share_of(float(weights @ hits), float(weights.sum()), float(squares @ hits), float(squares.sum()))


def share_of(hits: float, total: float, hit_squares: float, squares: float) -> Share:
    """The same from sums, which can be added up across batches: of weights and of their squares, for hits and for all.

    The interval is Clopper and Pearson's, for the number of equal rows that would give the same variance (Korn and
    Graubard). That number is at most Kish's, so heavy rows that happen to agree cannot make the interval narrow.
    """
    from scipy.special import betaincinv

    if total <= 0:
        return Share(0.0, 0.0, 1.0)
    share = min(max(hits / total, 0.0), 1.0)
    if squares <= 0:
        return Share(share, share, share)
    spread = hit_squares * (1 - share) ** 2 + (squares - hit_squares) * share**2
    size = total * total / max(squares, spread / (share * (1 - share)) if 1e-9 < share < 1 - 1e-9 else 0)
    tail, right, wrong = (1 - CONFIDENCE) / 2, share * size, (1 - share) * size
    low = float(betaincinv(right, wrong + 1, tail)) if right > 0 else 0.0
    high = float(betaincinv(right + 1, wrong, 1 - tail)) if wrong > 0 else 1.0
    return Share(share, min(low, share), max(high, share))
