"""The kernels that turn a row's candidates into the likeliest nodes at a level, with calibrated confidence."""

from typing import Any

import numpy as np

from sortal.core import Array, kernel, step
from sortal.scorers import Candidates

EDGE = 1e-4  # Probabilities are kept this far from 0 and 1 before they are calibrated.
SLOPES = 5  # The calibration curve's slopes, which come before its intercepts: see `calibration`.
_PASSED_DOWN = 0.3  # The share of its probability with which a candidate above the level votes for its best leaf.
Arrays = tuple[Array, ...]


@step
def _gather(candidates: Candidates, row: int, ancestors: Array, stops: Array, work: Arrays) -> int:
    """Sum a row's candidates by their ancestor at a level, and return the number of sums.

    `work` receives each ancestor, its probability, and the vote by which it is ranked. A node above the level counts
    as itself where `stops` is true, and otherwise only votes for its likeliest leaf.
    """
    starts, nodes, leaves = candidates.starts, candidates.nodes, candidates.leaves
    probabilities, (keys, sums, votes) = candidates.probabilities, work
    count = 0
    for i in range(starts[row], starts[row + 1]):
        node, key = nodes[i], ancestors[leaves[i]]
        key = ancestors[node] if stops[node] else key
        at = 0
        while at < count and keys[at] != key:
            at += 1
        if at == count:
            keys[at], sums[at], votes[at], count = key, 0, 0, count + 1
        counts = key <= node
        sums[at] += probabilities[i] if counts else 0
        votes[at] += probabilities[i] if counts else probabilities[i] * _PASSED_DOWN
    return count


@step
def _best(votes: Array, count: int) -> int:
    best = 0
    for at in range(1, count):
        if votes[at] > votes[best]:
            best = at
    return best


@step
def _confidence(probability: Any, signals: Array, row: int, level: int, curve: Array) -> Any:
    """The calibration curve at one answer."""
    p = np.float32(min(max(probability, EDGE), 1 - EDGE))
    odds = curve[0] * np.log(p) - curve[1] * np.log(np.float32(1) - p) + curve[SLOPES + level - 1]
    for k in range(SLOPES - 2):
        odds += curve[2 + k] * signals[row, k]
    return np.float32(1) / (np.float32(1) + np.exp(-odds))


@kernel
def _workspace(starts: Array) -> Arrays:
    most = 1
    for row in range(len(starts) - 1):
        most = max(most, starts[row + 1] - starts[row])
    return np.empty(most, np.int32), np.empty(most, np.float32), np.empty(most, np.float32)


@kernel
def rank(candidates: Candidates, ancestors: Array, stops: Array, levels: Array, curve: Array, most: int) -> Arrays:
    """The `most` likeliest nodes of each row, padded with -1, with their confidence and their raw probability."""
    rows, work = len(candidates.starts) - 1, _workspace(candidates.starts)
    keys, sums, votes = work
    nodes = np.empty((rows, most), np.int32)
    confidences, probabilities = np.empty((rows, most), np.float32), np.empty((rows, most), np.float32)
    for row in range(rows):
        count, left, last = _gather(candidates, row, ancestors, stops, work), 1.0, 1.0
        for k in range(most):
            nodes[row, k], confidences[row, k], probabilities[row, k] = -1, 0, 0
            if k < count:
                at = _best(votes, count)
                last = min(left, last, _confidence(sums[at], candidates.signals, row, levels[keys[at]], curve))
                nodes[row, k], confidences[row, k], probabilities[row, k] = keys[at], last, sums[at]
                votes[at], left = -1, left - last
    return nodes, confidences, probabilities


@kernel
def decide(
    candidates: Candidates, ancestry: Array, is_leaf: Array, levels: Array, curve: Array, level: int, threshold: float
) -> Arrays:
    """Each row's code, guess and confidence.

    The guess is the likeliest node at `level`. The code is the likeliest node of the deepest level at which the
    confidence reaches `threshold`. The confidence is the code's, or if there is none, the guess's.
    """
    starts, work = candidates.starts, _workspace(candidates.starts)
    rows, (keys, sums, votes) = len(starts) - 1, work
    codes, guesses, confidences = np.empty(rows, np.int32), np.empty(rows, np.int32), np.empty(rows, np.float32)
    for row in range(rows):
        codes[row], guesses[row], confidences[row] = -1, -1, 0
        for depth in range(level if starts[row + 1] > starts[row] else 0, 0, -1):
            at = _best(votes, _gather(candidates, row, ancestry[depth - 1], is_leaf, work))
            confidence = _confidence(sums[at], candidates.signals, row, levels[keys[at]], curve)
            if depth == level:
                guesses[row], confidences[row] = keys[at], confidence
            if confidence >= threshold:
                codes[row], confidences[row] = keys[at], confidence
                break
    return codes, guesses, confidences
