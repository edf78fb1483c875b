"""Softmax regression on sparse features, trained by stochastic gradient descent with Adagrad.

The loss is cross-entropy with an additive margin, which is subtracted from the true class's score. Adagrad keeps one
sum of squared gradients for each feature, shared by all classes.

The weight matrix, features by classes, is sparse too. A feature gets an entry for a class when it occurs in a row of
that class, or in a row that is mistaken for it. Once it has `max_classes` entries, a new one replaces a smaller one.
"""

from typing import Any, NamedTuple

import numpy as np

from sortal.core.compiled import Array, f32, i64, kernel, step, u64
from sortal.core.intrinsics import BLOCK, LANES, above, highest, lowest_bit, matching, prefetch
from sortal.core.ragged import starts_of
from sortal.scorers.sparse.hyperparameters import Hyperparameters

_INITIAL_ACCUMULATOR = f32(0.3)  # Adagrad's sum before the first step.
# The softmax is exact over the wrong classes that score above 0 and within _BEAM of the best of them, of which there
# are fewer than _MAX_NEGATIVES. All other classes are taken to score 0.
_BEAM, _MAX_NEGATIVES = f32(5.5), 64
_MIN_GRADIENT = 0.01  # A wrong class with a lower probability is not updated.
# A row is skipped if its class leads by this much beyond the margin, or has this probability.
_SUFFICIENT_LEAD, _SUFFICIENT_PROBABILITY = 9.5, 0.98
_HEADER = np.dtype([("start", np.uint32), ("length", np.uint16), ("capacity", np.uint16), ("adagrad_sum", np.float32)])


class SparseRows(NamedTuple):
    """Feature vectors, as the three arrays of a CSR matrix."""

    starts: Array
    features: Array
    values: Array


class _GrowingMatrix(NamedTuple):
    """The weights. From its header's `start`, a feature has `capacity` class numbers and then as many weights.

    `classes` and `weights` are two views of one pool of memory, so a feature with few entries costs one cache miss.
    """

    headers: Array
    classes: Array
    weights: Array


class _StepSettings(NamedTuple):
    classes: int
    learning_rate: Any
    margin: Any
    negative_threshold: Any
    max_classes: int


class SoftmaxSGD:
    """One softmax while it is trained. Its pool holds `max_entries` weights; once full, no feature gets more."""

    def __init__(self, features: int, classes: int, parameters: Hyperparameters, max_entries: int) -> None:
        floats = f32(parameters.learning_rate), f32(parameters.margin), f32(parameters.negative_threshold)
        self._settings = _StepSettings(classes, *floats, parameters.max_classes)
        # Pages of the pool that are never written cost no memory. `matching` reads past the end, hence the padding.
        pool = np.empty(2 * min(max_entries, 2 * features * parameters.max_classes, 1 << 30) + 2 * LANES, np.uint32)
        self._matrix = _GrowingMatrix(np.zeros(features, _HEADER), pool, pool.view(np.float32))
        self._used = 0

    @property
    def adagrad_sums(self) -> Array:
        """Each feature's sum of squared gradients."""
        return self._matrix.headers["adagrad_sum"]

    def partial_fit(self, rows: SparseRows, labels: Array, sample_weights: Array) -> Array:
        """Take one step for each row, unless its weight is 0.

        Returns each row's lead before its step: its class's score minus max(the best other score, 0).
        """
        leads, self._used = _partial_fit(rows, labels, sample_weights, self._matrix, self._used, self._settings)
        return leads

    def warm_start(self, weights: Any, adagrad_sums: Array) -> None:
        """Start from a CSR matrix of weights that has no more than `max_classes` entries in a row."""
        headers, lengths = self._matrix.headers, np.diff(weights.indptr).astype(np.int64)
        starts = starts_of(2 * lengths)
        headers["start"], headers["adagrad_sum"] = starts[:-1], adagrad_sums
        headers["length"] = headers["capacity"] = lengths
        at = np.arange(weights.nnz) + np.repeat(weights.indptr[:-1], lengths)
        self._matrix.classes[at] = weights.indices
        self._matrix.weights[at + np.repeat(lengths, lengths)] = weights.data
        self._used = int(starts[-1])

    def has_weights(self) -> Array:
        """Whether each feature has a weight for any class."""
        found: Array = self._matrix.headers["length"] > 0
        return found

    def weights(self, features: Array) -> Any:
        """The weights of some features, as a CSR matrix with a row for each."""
        from scipy.sparse import csr_array

        chosen = self._matrix._replace(headers=self._matrix.headers.take(features))
        starts = starts_of(chosen.headers["length"])
        parts = *_entries(chosen, starts), starts.astype(np.int32)
        return csr_array(parts, shape=(len(features), self._settings.classes))


@kernel
def _entries(matrix: _GrowingMatrix, starts: Array) -> tuple[Array, Array]:
    weights, classes = np.empty(starts[-1], np.float32), np.empty(starts[-1], np.int32)
    for i in range(len(matrix.headers)):
        prefetch(matrix.classes, matrix.headers[min(i + 16, len(matrix.headers) - 1)].start)
        header, first = matrix.headers[i], u64(starts[i])
        for j in range(u64(header.length)):
            classes[first + j] = matrix.classes[header.start + j]
            weights[first + j] = matrix.weights[header.start + header.capacity + j]
    return weights, classes


@step
def _add_scores(rows: SparseRows, row: int, matrix: _GrowingMatrix, scores: Array) -> None:
    """`scores += rows[row] @ matrix`, prefetching the headers and entries of features that come later."""
    last = u64(rows.starts[-1] - 1)
    for i in range(u64(rows.starts[row]), u64(rows.starts[row + 1])):
        prefetch(matrix.headers, i64(rows.features[min(i + u64(48), last)]))
        soon = i64(matrix.headers[u64(rows.features[min(i + u64(24), last)])].start)
        for cache_line in range(3):
            prefetch(matrix.classes, soon + cache_line * LANES)
        header, value = matrix.headers[u64(rows.features[i])], rows.values[i]
        start, capacity = u64(header.start), u64(header.capacity)
        for j in range(start, start + u64(header.length)):
            scores[matrix.classes[j]] += value * matrix.weights[j + capacity]


@step
def _find_negatives(scores: Array, best: Any, classes: Array) -> int:
    """List the classes that score near `best`, and return their number. The beam narrows until they fit the list."""
    floor, count = max(best - _BEAM, f32(0.01)), _MAX_NEGATIVES
    while count == _MAX_NEGATIVES:
        count = 0
        for first in range(0, len(scores), BLOCK):
            bits = above(scores, first, floor)
            while bits and count < _MAX_NEGATIVES:
                classes[count], count, bits = first + lowest_bit(bits), count + 1, bits & bits - 1
        floor += max((best - floor) / f32(3), f32(0.01))
    return count


@step
def _find_entry(matrix: _GrowingMatrix, header: Any, label: int) -> int:
    """The position of a class among a feature's entries, or -1."""
    for first in range(0, header.length, LANES):
        bits = matching(matrix.classes, i64(header.start) + first, label)
        if bits:
            return first + lowest_bit(bits) if first + lowest_bit(bits) < header.length else -1
    return -1


@step
def _grow(matrix: _GrowingMatrix, header: Any, used: int, max_classes: int) -> int:
    """Move a feature's entries to a larger space at the end of the pool, if allowed. Returns the pool's new end."""
    start, old = i64(header.start), i64(header.capacity)
    new = min(max_classes, max(2, 2 * old if old >= LANES else min(4 * old, LANES)))
    if new <= old or used + 2 * new + 2 * LANES > len(matrix.classes):
        return used
    for j in range(header.length):
        matrix.classes[used + j] = matrix.classes[start + j]
        matrix.weights[used + new + j] = matrix.weights[start + old + j]
    header.start, header.capacity = used, new
    return used + 2 * new


@step
def _insert(matrix: _GrowingMatrix, header: Any, label: int, weight: Any) -> None:
    """Give a feature a new entry. If its space is full, replace the smallest entry, unless the new one is smaller."""
    at, first_weight = i64(header.length), u64(header.start) + u64(header.capacity)
    if header.length < header.capacity:
        header.length += 1
    else:
        smallest = abs(weight)
        for j in range(u64(header.length)):
            size = abs(matrix.weights[first_weight + j])
            at, smallest = i64(j) if size < smallest else at, min(size, smallest)
    if at < header.capacity:
        matrix.classes[u64(header.start) + u64(at)], matrix.weights[first_weight + u64(at)] = label, weight


class _Gradient(NamedTuple):
    """The loss's derivative by the scores of some classes, of which the first is the true one."""

    classes: Array
    values: Array
    length: int
    squared_norm: Any  # Over all classes, and times the square of the sample weight.
    sample_weight: Any


@step
def _update(
    rows: SparseRows, row: int, matrix: _GrowingMatrix, gradient: _Gradient, settings: _StepSettings, used: int
) -> int:
    """Take an Adagrad step for each feature of a row. Returns the pool's new end."""
    rate = settings.learning_rate * gradient.sample_weight
    for i in range(u64(rows.starts[row]), u64(rows.starts[row + 1])):
        header, value = matrix.headers[u64(rows.features[i])], rows.values[i]
        header.adagrad_sum += gradient.squared_norm * value * value
        step_size = rate * value / np.sqrt(_INITIAL_ACCUMULATOR + header.adagrad_sum)
        for k in range(u64(gradient.length)):
            at, change = _find_entry(matrix, header, gradient.classes[k]), -step_size * gradient.values[k]
            if at >= 0:
                matrix.weights[u64(header.start) + u64(header.capacity) + u64(at)] += change
            elif k == 0 or gradient.values[k] > settings.negative_threshold:
                if header.length == header.capacity:
                    used = _grow(matrix, header, used, settings.max_classes)
                _insert(matrix, header, gradient.classes[k], change)
    return used


@kernel
def _partial_fit(
    rows: SparseRows, labels: Array, sample_weights: Array, matrix: _GrowingMatrix, used: int, settings: _StepSettings
) -> tuple[Array, int]:
    scores = np.zeros((settings.classes + BLOCK - 1) // BLOCK * BLOCK, np.float32)
    negatives, exponentials = np.zeros(_MAX_NEGATIVES, np.int32), np.zeros(_MAX_NEGATIVES, np.float32)
    classes, derivatives = np.zeros(_MAX_NEGATIVES + 1, np.int32), np.zeros(_MAX_NEGATIVES + 1, np.float32)
    leads = np.zeros(len(labels), np.float32)
    for row in range(len(labels)):
        label, weight = labels[row], sample_weights[row]
        for k in range(u64(len(scores))):
            scores[k] = 0
        _add_scores(rows, row, matrix, scores)
        true_score, scores[label] = scores[label], 0
        best = highest(scores, 0, len(scores))
        leads[row], true_score = true_score - best, true_score - settings.margin
        if weight == 0 or true_score - best > _SUFFICIENT_LEAD:
            continue

        count, top = _find_negatives(scores, best, negatives), max(best, true_score)
        true_exponential = np.exp(true_score - top)
        total = true_exponential + f32(settings.classes - 1 - count) * np.exp(-top)
        for k in range(count):
            exponentials[k] = np.exp(scores[np.uint32(negatives[k])] - top)
            total += exponentials[k]
        if true_exponential > _SUFFICIENT_PROBABILITY * total:
            continue

        classes[0], derivatives[0] = label, true_exponential / total - f32(1)
        kept, squared_norm = 1, derivatives[0] * derivatives[0]
        for k in range(count):
            classes[kept], derivatives[kept] = negatives[k], exponentials[k] / total
            squared_norm += derivatives[kept] * derivatives[kept]
            kept += derivatives[kept] > _MIN_GRADIENT
        gradient = _Gradient(classes, derivatives, kept, squared_norm * weight * weight, weight)
        used = _update(rows, row, matrix, gradient, settings, used)
    return leads, used
