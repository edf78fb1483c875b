"""The kernels that turn a row's candidates into the likeliest nodes at a level, with calibrated confidence."""

from typing import Any

import numpy as np

from sortal.core import Array, kernel, step

EDGE = 1e-4  # Probabilities are kept this far from 0 and 1 before they are calibrated.
SLOPES = 5
STATUSES = ("coded", "coarse", "unsure", "unknown", "rule")
CODED, COARSE, UNSURE, UNKNOWN, RULE = range(5)
_PASSED_DOWN = 0.3  # The vote that a node above the level gives its likeliest leaf, beside its own probability.
Arrays = tuple[Array, ...]


@step
def _gather(candidates: Arrays, row: int, ancestors: Array, stops: Array, work: Arrays) -> int:
    """Sum a row's candidates by their ancestor at a level. A node that `stops` stands for itself at deeper levels."""
    starts, nodes, leaves, probabilities = candidates[0], candidates[1], candidates[2], candidates[3]
    keys, masses, votes = work
    count = 0
    for i in range(starts[row], starts[row + 1]):
        node, key = nodes[i], ancestors[leaves[i]]
        key = ancestors[node] if stops[node] else key
        at = 0
        while at < count and keys[at] != key:
            at += 1
        if at == count:
            keys[at], masses[at], votes[at], count = key, 0, 0, count + 1
        counts = key <= node
        masses[at] += probabilities[i] if counts else 0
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
def rank(candidates: Arrays, ancestors: Array, stops: Array, levels: Array, curve: Array, most: int) -> Arrays:
    """The `most` likeliest nodes of each row, padded with -1, with their confidence and their raw probability."""
    rows, work = len(candidates[0]) - 1, _workspace(candidates[0])
    nodes = np.empty((rows, most), np.int32)
    confidences, masses = np.empty((rows, most), np.float32), np.empty((rows, most), np.float32)
    for row in range(rows):
        count, left, last = _gather(candidates, row, ancestors, stops, work), 1.0, 1.0
        for k in range(most):
            nodes[row, k], confidences[row, k], masses[row, k] = -1, 0, 0
            if k < count:
                at = _best(work[2], count)
                last = min(left, last, _confidence(work[1][at], candidates[4], row, levels[work[0][at]], curve))
                nodes[row, k], confidences[row, k], masses[row, k] = work[0][at], last, work[1][at]
                work[2][at], left = -1, left - last
    return nodes, confidences, masses


@kernel
def decide(
    candidates: Arrays, ancestry: Array, is_leaf: Array, levels: Array, curve: Array, level: int, threshold: float
) -> Arrays:
    """The fields of `Answers`. The code is the likeliest node of the deepest level at which it is sure enough."""
    rows, work = len(candidates[0]) - 1, _workspace(candidates[0])
    codes, guesses, confidences = np.empty(rows, np.int32), np.empty(rows, np.int32), np.empty(rows, np.float32)
    statuses, rules = np.empty(rows, np.int32), np.empty(rows, np.int32)
    for row in range(rows):
        codes[row], guesses[row], confidences[row], statuses[row], rules[row] = -1, -1, 0, UNKNOWN, -1
        for depth in range(level if candidates[0][row + 1] > candidates[0][row] else 0, 0, -1):
            at = _best(work[2], _gather(candidates, row, ancestry[depth - 1], is_leaf, work))
            confidence = _confidence(work[1][at], candidates[4], row, levels[work[0][at]], curve)
            if depth == level:
                guesses[row], confidences[row], statuses[row] = work[0][at], confidence, UNSURE
            if confidence >= threshold:
                codes[row], confidences[row] = work[0][at], confidence
                statuses[row] = CODED if depth == level or is_leaf[codes[row]] else COARSE
                break
    return codes, guesses, confidences, statuses, rules
