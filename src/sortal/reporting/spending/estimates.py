"""Each category's total, corrected by a checked random sample, with a 95% interval.

The estimate is the difference estimator of survey sampling, also known as prediction-powered inference: the total by
the codes, plus the weighted money that the sample moves into the category, less what it moves out.

Few sampled rows move, and money is skewed, so a normal interval would be far too narrow. The money moved in and the
money moved out each get Fay and Feuer's gamma interval for a weighted sum of rare events, which allows for one more
event as large as the sample could have missed. The two are combined by Zou and Donner's method (MOVER).
"""

from typing import NamedTuple

import numpy as np

from sortal.core import Array
from sortal.reporting.spending.outline import Outline

_TAIL = 0.025


class CheckedAmounts(NamedTuple):
    """Checked rows: their amounts, their sampling weights, and their node in the `Outline` as coded and as checked."""

    amounts: Array
    weights: Array
    coded: Array
    true: Array


class Unchecked(NamedTuple):
    """The counted rows that nobody checked: their negative total, their positive total, and the largest amount."""

    negative: float
    positive: float
    largest: float


class Estimates(NamedTuple):
    """`bounds` has the `estimate`, `low` and `high` of each node's subtree: NaN below the `level` that was checked."""

    bounds: dict[str, Array]
    level: int
    checked_rows: int
    unchecked_rows: int  # Drawn, but not filled in. `Unchecked` also covers the rows that were never drawn.
    is_plain: bool  # Whether every row was as likely to be drawn, whatever its money.


def corrected_totals(outline: Outline, totals: Array, sample: CheckedAmounts, unchecked: Unchecked) -> dict[str, Array]:
    """The estimate and the interval of each node's subtree, given its total by the codes."""
    size = len(totals)
    rows, nodes, moved = _moves(outline, sample)
    weights = np.maximum(sample.weights, 1)
    # The checked rows' own moves are known. Each row also stands for `weight - 1` rows that were not checked.
    known = totals + np.bincount(nodes, moved, size)
    others, variances = (weights[rows] - 1) * np.abs(moved), weights[rows] * (weights[rows] - 1) * moved**2
    unseen = _largest_unseen(sample, weights, unchecked)
    gain, loss = (
        _gamma_interval(np.bincount(nodes, others * side, size), np.bincount(nodes, variances * side, size), unseen)
        for side in (moved > 0, moved < 0)
    )
    estimate = known + gain.sum - loss.sum
    low = estimate - np.hypot(gain.sum - gain.low, loss.high - loss.sum)
    high = estimate + np.hypot(gain.high - gain.sum, loss.sum - loss.low)
    # No total can be less than its checked rows and all unchecked refunds, nor more than they and all other money.
    positions, true_nodes = outline.lineages(sample.true)
    certain = np.bincount(true_nodes[true_nodes >= 0], sample.amounts[positions[true_nodes >= 0]], size)
    bounds = {"estimate": estimate, "low": low, "high": high}
    return {
        name: values.clip(certain + unchecked.negative, certain + unchecked.positive) for name, values in bounds.items()
    }


def _moves(outline: Outline, sample: CheckedAmounts) -> tuple[Array, Array, Array]:
    """Each time that checking moves a row into a node's subtree or out of it: the row, the node, the signed money."""
    size = len(outline.codes)
    true, coded = (
        positions[nodes >= 0] * size + nodes[nodes >= 0]
        for positions, nodes in map(outline.lineages, (sample.true, sample.coded))
    )
    entering, leaving = np.setdiff1d(true, coded), np.setdiff1d(coded, true)
    rows, nodes = np.divmod(np.concatenate([entering, leaving]), max(size, 1))
    return rows, nodes, sample.amounts[rows] * np.repeat([1, -1], [len(entering), len(leaving)])


def _largest_unseen(sample: CheckedAmounts, weights: Array, unchecked: Unchecked) -> float:
    """The most money that one more sampled row could have stood for.

    A sample that was not drawn by value misses the large rows, and so accounts for too little of the unchecked money.
    """
    sizes = np.abs(sample.amounts)
    unaccounted = unchecked.positive - unchecked.negative - float((weights - 1) @ sizes)
    return max(float((weights * sizes)[weights > 1].max(initial=0)), unchecked.largest, unaccounted)


class _Interval(NamedTuple):
    sum: Array
    low: Array
    high: Array


def _gamma_interval(sums: Array, variances: Array, unseen: float) -> _Interval:
    low, high = (
        _gamma_quantile(sums, variances, _TAIL),
        _gamma_quantile(sums + unseen, variances + unseen**2, 1 - _TAIL),
    )
    return _Interval(sums, low, np.maximum(high, sums))


def _gamma_quantile(means: Array, variances: Array, probability: float) -> Array:
    from scipy.special import gammaincinv

    quantiles, some = np.zeros(len(means)), means > 0
    scales = variances[some] / means[some]
    quantiles[some] = gammaincinv(means[some] / scales, probability) * scales
    return quantiles
