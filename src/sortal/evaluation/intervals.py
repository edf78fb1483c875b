"""Shares with their intervals, from rows that may have weights."""

from typing import NamedTuple

import numpy as np

from sortal.core import Array
from sortal.evaluation.sums import ShareSums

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
    return share_of(ShareSums.of(hits, weights, weights * weights))


def share_of(sums: ShareSums) -> Share:
    """The same from sums, which can be added up across batches.

    The interval is Clopper and Pearson's, for the effective sample size (Korn and Graubard). That size is capped at
    Kish's, so that a few heavy rows that happen to agree cannot make the interval narrow.
    """
    from scipy.special import betaincinv

    total, squares = sums.total, sums.squares
    if total <= 0:
        return Share(0.0, 0.0, 1.0)
    share = min(max(sums.hits / total, 0.0), 1.0)
    if squares <= 0:
        return Share(share, share, share)
    spread = sums.hit_squares * (1 - share) ** 2 + (squares - sums.hit_squares) * share**2
    size = total * total / max(squares, spread / (share * (1 - share)) if 1e-9 < share < 1 - 1e-9 else 0)
    tail, right, wrong = (1 - CONFIDENCE) / 2, share * size, (1 - share) * size
    low = float(betaincinv(right, wrong + 1, tail)) if right > 0 else 0.0
    high = float(betaincinv(right + 1, wrong, 1 - tail)) if wrong > 0 else 1.0
    return Share(share, min(low, share), max(high, share))
