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
from sortal.core.ragged import add_four, four_from, starts_of
from sortal.scorers.sparse.hyperparameters import Hyperparameters

_INITIAL_ACCUMULATOR = f32(0.3)  # Adagrad's sum before the first step.
# The softmax is exact over the wrong classes that score above 0 and within _BEAM of the best of them, of which there
# are fewer than _MAX_NEGATIVES. All other classes are taken to score 0.
_BEAM, _MAX_NEGATIVES = f32(5.5), 64
_MIN_GRADIENT = 0.01  # A wrong class with a lower probability is not updated.
# A row is skipped if its class leads by this much beyond the margin, or has this probability.
_SUFFICIENT_LEAD, _SUFFICIENT_PROBABILITY = 9.5, 0.98
SHARDS, _SHARD_BITS = 2, 6  # A shard takes the features in runs, so that threads seldom write to one cache line.
# In a minibatch, a text that is repeated would take the same step many times and overshoot. So a feature's steps are
# counted, by a hash, and scaled down to make this many at most.
_MOST_FULL_STEPS, _COUNTERS = f32(12), 1 << 16
_HEADER = np.dtype([("start", np.uint32), ("length", np.uint16), ("capacity", np.uint16), ("adagrad_sum", np.float32)])


class SparseRows(NamedTuple):
    """Feature vectors, as the three arrays of a CSR matrix."""

    starts: Array
    features: Array
    values: Array


class Gradients(NamedTuple):
    """For each of some rows, its lead, and the loss's derivative by the scores of a few classes, as a CSR matrix."""

    rows: SparseRows
    sample_weights: Array
    leads: Array
    starts: Array
    classes: Array
    values: Array
    squared_norms: Array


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
        self._space = np.array([0, len(pool) - 2 * LANES])
        # Minibatches use the same pool, in a part for each shard. So a model takes either kind of step, never both.
        bounds = np.linspace(0, self._space[1], SHARDS + 1).astype(np.int64)
        self._shard_spaces = [bounds[shard : shard + 2].copy() for shard in range(SHARDS)]

    @property
    def adagrad_sums(self) -> Array:
        """Each feature's sum of squared gradients."""
        return self._matrix.headers["adagrad_sum"]

    def partial_fit(self, rows: SparseRows, labels: Array, sample_weights: Array, chosen: Array | None = None) -> Array:
        """Take one step for each row, or each of the chosen ones, unless its weight is 0.

        Returns each such row's lead before its step: its class's score minus max(the best other score, 0).
        """
        chosen = np.arange(len(labels)) if chosen is None else chosen
        return _partial_fit(rows, labels, sample_weights, chosen, self._matrix, self._space, self._settings)

    def gradients(self, rows: SparseRows, labels: Array, sample_weights: Array) -> Gradients:
        """The first half of a minibatch's step. It changes nothing, so threads can share the rows."""
        return Gradients(rows, sample_weights, *_gradients(rows, labels, sample_weights, self._matrix, self._settings))

    def descend(self, gradients: Gradients, shard: int) -> None:
        """The second half, for one of the SHARDS into which the features are divided. Threads can share those."""
        _descend(gradients, shard, self._matrix, self._shard_spaces[shard], self._settings)

    def warm_start(self, weights: Any, adagrad_sums: Array) -> None:
        """Start from a CSR matrix of weights that has no more than `max_classes` entries in a row."""
        headers, lengths = self._matrix.headers, np.diff(weights.indptr).astype(np.int64)
        starts = starts_of(2 * lengths)
        headers["start"], headers["adagrad_sum"] = starts[:-1], adagrad_sums
        headers["length"] = headers["capacity"] = lengths
        at = np.arange(weights.nnz) + np.repeat(weights.indptr[:-1], lengths)
        self._matrix.classes[at] = weights.indices
        self._matrix.weights[at + np.repeat(lengths, lengths)] = weights.data
        self._space[0] = starts[-1]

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
def _prefetch_entries(matrix: _GrowingMatrix, feature: int) -> None:
    header = matrix.headers[u64(feature)]
    prefetch(matrix.classes, header.start)
    prefetch(matrix.classes, header.start + header.capacity)
    prefetch(matrix.classes, header.start + 2 * header.capacity - 1)


@step
def _add_scores(rows: SparseRows, row: int, matrix: _GrowingMatrix, scores: Array) -> None:
    """`scores += rows[row] @ matrix`, prefetching the headers and entries of features that come later."""
    classes, weights, last = matrix.classes, matrix.weights, u64(rows.starts[-1] - 1)
    for i in range(u64(rows.starts[row]), u64(rows.starts[row + 1])):
        prefetch(matrix.headers, i64(rows.features[min(i + u64(40), last)]))
        _prefetch_entries(matrix, rows.features[min(i + u64(16), last)])
        header = matrix.headers[u64(rows.features[i])]
        at, end, gap = u64(header.start), u64(header.start + header.length), u64(header.capacity)
        while at < end:
            a, b, c, d = four_from(at, end)
            amounts = weights[a + gap], weights[b + gap], weights[c + gap], weights[d + gap]
            add_four(scores, (classes[a], classes[b], classes[c], classes[d]), rows.values[i], amounts)
            at += u64(4)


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
def _grow(matrix: _GrowingMatrix, header: Any, space: Array, max_classes: int) -> None:
    """Move a feature's entries to a larger place, if allowed. `space` holds the start and the end of the free pool."""
    start, old, used = i64(header.start), i64(header.capacity), space[0]
    new = min(max_classes, max(2, 2 * old if old >= LANES else min(4 * old, LANES)))
    if new > old and used + 2 * new <= space[1]:
        for j in range(header.length):
            matrix.classes[used + j] = matrix.classes[start + j]
            matrix.weights[used + new + j] = matrix.weights[start + old + j]
        header.start, header.capacity, space[0] = used, new, used + 2 * new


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
    """The loss's derivative by the scores of some classes, at `first:end`. The first class is the true one."""

    classes: Array
    values: Array
    first: int
    end: int
    squared_norm: Any  # Over all classes.
    sample_weight: Any


class _Workspace(NamedTuple):
    scores: Array
    negatives: Array
    exponentials: Array


@step
def _workspace(classes: int) -> _Workspace:
    scores = np.empty((classes + BLOCK - 1) // BLOCK * BLOCK, np.float32)
    return _Workspace(scores, np.empty(_MAX_NEGATIVES, np.int32), np.empty(_MAX_NEGATIVES, np.float32))


@step
def _lead(rows: SparseRows, row: int, label: int, matrix: _GrowingMatrix, scores: Array) -> tuple[Any, Any]:
    """Score a row. Returns its class's score and the best of the others, which are left in `scores`."""
    for k in range(u64(len(scores))):
        scores[k] = 0
    _add_scores(rows, row, matrix, scores)
    true_score, scores[label] = scores[label], 0
    return true_score, highest(scores, 0, len(scores))


@step
def _gradient(
    work: _Workspace, label: int, true_score: Any, best: Any, settings: _StepSettings, room: _Gradient
) -> _Gradient:
    """Write a scored row's gradient into some room, from its `first` on. It is empty if the row needs no step."""
    (scores, negatives, exponentials), (classes, values, first, _, _, weight) = work, room
    true_score -= settings.margin
    if weight == 0 or true_score - best > _SUFFICIENT_LEAD:
        return room
    count, top = _find_negatives(scores, best, negatives), max(best, true_score)
    true_exponential = np.exp(true_score - top)
    total = true_exponential + f32(settings.classes - 1 - count) * np.exp(-top)
    for k in range(count):
        exponentials[k] = np.exp(scores[np.uint32(negatives[k])] - top)
        total += exponentials[k]
    if true_exponential > _SUFFICIENT_PROBABILITY * total:
        return room
    classes[first], values[first] = label, true_exponential / total - f32(1)
    end, squared_norm = first + 1, values[first] * values[first]
    for k in range(count):
        classes[end], values[end] = negatives[k], exponentials[k] / total
        squared_norm += values[end] * values[end]
        end += values[end] > _MIN_GRADIENT
    return _Gradient(classes, values, first, end, squared_norm, weight)


@step
def _update(
    matrix: _GrowingMatrix,
    feature: int,
    value: Any,
    damping: Any,
    gradient: _Gradient,
    settings: _StepSettings,
    space: Array,
) -> None:
    """Take an Adagrad step for one feature of a row."""
    header, value, first = matrix.headers[u64(feature)], value * gradient.sample_weight, u64(gradient.first)
    header.adagrad_sum += gradient.squared_norm * value * value
    step_size = damping * settings.learning_rate * value / np.sqrt(_INITIAL_ACCUMULATOR + header.adagrad_sum)
    for k in range(first, u64(gradient.end)):
        at, change = _find_entry(matrix, header, gradient.classes[k]), -step_size * gradient.values[k]
        if at >= 0:
            matrix.weights[u64(header.start) + u64(header.capacity) + u64(at)] += change
        elif k == first or gradient.values[k] > settings.negative_threshold:
            if header.length == header.capacity:
                _grow(matrix, header, space, settings.max_classes)
            _insert(matrix, header, gradient.classes[k], change)


@kernel
def _partial_fit(
    rows: SparseRows,
    labels: Array,
    sample_weights: Array,
    chosen: Array,
    matrix: _GrowingMatrix,
    space: Array,
    settings: _StepSettings,
) -> Array:
    work, leads = _workspace(settings.classes), np.empty(len(chosen), np.float32)
    classes, values = np.empty(_MAX_NEGATIVES + 1, np.int32), np.empty(_MAX_NEGATIVES + 1, np.float32)
    for at in range(len(chosen)):
        row, zero = chosen[at], i64(0)
        true_score, best = _lead(rows, row, labels[row], matrix, work.scores)
        leads[at], room = true_score - best, _Gradient(classes, values, zero, zero, f32(0), sample_weights[row])
        gradient = _gradient(work, labels[row], true_score, best, settings, room)
        for i in range(u64(rows.starts[row]), u64(rows.starts[row + 1] if gradient.end else 0)):
            _update(matrix, rows.features[i], rows.values[i], f32(1), gradient, settings, space)
    return leads


@kernel
def _gradients(
    rows: SparseRows, labels: Array, sample_weights: Array, matrix: _GrowingMatrix, settings: _StepSettings
) -> tuple[Array, Array, Array, Array, Array]:
    work, count, most = _workspace(settings.classes), len(labels), len(labels) * (_MAX_NEGATIVES + 1)
    starts, classes, values = np.empty(count + 1, np.int64), np.empty(most, np.int32), np.empty(most, np.float32)
    leads, squared_norms, starts[0] = np.empty(count, np.float32), np.empty(count, np.float32), 0
    for row in range(count):
        true_score, best = _lead(rows, row, labels[row], matrix, work.scores)
        room = _Gradient(classes, values, starts[row], starts[row], f32(0), sample_weights[row])
        gradient = _gradient(work, labels[row], true_score, best, settings, room)
        leads[row], starts[row + 1], squared_norms[row] = true_score - best, gradient.end, gradient.squared_norm
    return leads, starts, classes, values, squared_norms


@kernel
def _descend(found: Gradients, shard: int, matrix: _GrowingMatrix, space: Array, settings: _StepSettings) -> None:
    rows, starts, count = found.rows, found.starts, 0
    places, owners = np.empty(len(rows.features) + 1, np.int32), np.empty(len(rows.features) + 1, np.int32)
    steps = np.zeros(_COUNTERS, np.int32)
    for row in range(len(found.leads)):
        for i in range(u64(rows.starts[row]), u64(rows.starts[row + 1] if starts[row + 1] > starts[row] else 0)):
            places[u64(count)], owners[u64(count)] = i, row
            count += (rows.features[i] >> _SHARD_BITS) % SHARDS == shard
            steps[rows.features[i] & _COUNTERS - 1] += 1
    for at in range(count):
        prefetch(matrix.headers, i64(rows.features[u64(places[min(at + 16, count - 1)])]))
        _prefetch_entries(matrix, rows.features[u64(places[min(at + 8, count - 1)])])
        i, row = u64(places[at]), owners[at]
        scales = found.squared_norms[row], found.sample_weights[row]
        gradient = _Gradient(found.classes, found.values, starts[row], starts[row + 1], *scales)
        damping = min(f32(1), _MOST_FULL_STEPS / f32(steps[rows.features[i] & _COUNTERS - 1]))
        _update(matrix, rows.features[i], rows.values[i], damping, gradient, settings, space)
