"""Stochastic gradient descent for one softmax, with a weight only where a feature has had a say about a class.

The true class must win by a margin. Step sizes follow Adagrad, per feature. A feature gains a cell for a class when
the gradient first calls for one; once its row is full, a new cell takes the place of a fainter one.
"""

from typing import Any

import numpy as np

from sortal.core.compiled import Array, f32, i64, kernel, step, u64
from sortal.core.intrinsics import BLOCK, LANES, above, copy_run, fill_run, highest, lowest_bit, matching, prefetch
from sortal.core.ragged import starts_of
from sortal.scorers.sparse.recipe import Recipe

_START = f32(0.3)  # Adagrad's sum before the first step.
_REACH = f32(5.5)  # Classes this far below the best are taken to score nothing.
_LEAST_GRADIENT = 0.01
_MOST_RIVALS = 64
_PENDING = 1024  # Cells gathered before they are added to the scores.
_LENGTH = 0xFFFF
Arrays = tuple[Array, ...]


class Descent:
    """The weights of one layer while it learns."""

    def __init__(self, features: int, classes: int, recipe: Recipe, most_cells: int) -> None:
        self.classes, self._recipe = classes, recipe
        # A head is where a row starts; its room and its length, 16 bits each; and its Adagrad sum.
        # A row is `room` classes followed by `room` weights. Untouched pages cost no memory.
        self._heads = np.zeros((features, 3), np.uint32)
        self._cells = np.empty(2 * min(most_cells, 2 * features * recipe.cells, 1 << 30) + 2 * LANES, np.uint32)
        self._used = 0

    @property
    def squares(self) -> Array:
        """Each feature's sum of squared gradients."""
        return self._heads.view(np.float32)[:, 2]

    def learn(self, starts: Array, features: Array, values: Array, classes: Array, weights: Array) -> Array:
        """Take a step for each row of some weight. Returns by how much each row's class led before its step."""
        recipe, heads = self._recipe, self._heads.ravel()
        leads, self._used = _learn(
            (starts, features, values),
            classes,
            weights,
            (heads, heads.view(np.float32), self._cells, self._cells.view(np.float32)),
            self._used,
            self.classes,
            (f32(recipe.rate), f32(recipe.margin), f32(recipe.rival), recipe.cells),
        )
        return leads

    def load(self, weights: Any, squares: Array) -> None:
        """Start from a sparse matrix of weights, with no more than the recipe's cells in a row."""
        lengths = np.diff(weights.indptr).astype(np.int64)
        starts = starts_of(2 * lengths)
        places = np.arange(weights.nnz) + np.repeat(weights.indptr[:-1], lengths)
        self._heads[:, 0], self._heads[:, 1], self.squares[:] = starts[:-1], lengths << 16 | lengths, squares
        self._cells[places] = weights.indices
        self._cells.view(np.float32)[places + np.repeat(lengths, lengths)] = weights.data
        self._used = int(starts[-1])

    def learnt(self) -> Array:
        """Whether each feature has a weight."""
        any_cells: Array = self._heads[:, 1] > 0
        return any_cells

    def matrix(self, features: Array) -> Any:
        """The weights of some features, as a sparse matrix with a row for each."""
        from scipy.sparse import csr_array

        heads = self._heads.take(features, axis=0)
        starts = starts_of(heads[:, 1] & _LENGTH)
        classes, weights = _gather(heads, starts, self._cells)
        matrix = weights.view(np.float32), classes.view(np.int32), starts.astype(np.int32)
        return csr_array(matrix, shape=(len(features), self.classes))


@kernel
def _gather(heads: Array, starts: Array, cells: Array) -> tuple[Array, Array]:
    classes, weights = np.empty(starts[-1] + LANES, np.uint32), np.empty(starts[-1] + LANES, np.uint32)
    for i in range(len(heads)):
        prefetch(cells, heads[min(i + 16, len(heads) - 1), 0])
        for run in range(0, starts[i + 1] - starts[i], LANES):
            copy_run(classes, starts[i] + run, cells, heads[i, 0] + run)
            copy_run(weights, starts[i] + run, cells, heads[i, 0] + run + (heads[i, 1] >> 16))
    return classes[: starts[-1]], weights[: starts[-1]]


@step
def _score(rows: Arrays, row: int, store: Arrays, pending: Arrays, scores: Array) -> None:
    """Add a row's weights to the scores. Its cells are first laid end to end, to be added in one long loop."""
    (starts, features, values), heads, cells = rows, store[0], store[2]
    classes, weights, factors = pending
    i, end, last = u64(starts[row]), u64(starts[row + 1]), u64(starts[-1] - 1)
    while i < end:
        count = 0
        while i < end and count < _PENDING:
            prefetch(heads, 3 * i64(features[min(i + u64(48), last)]))
            soon = i64(heads[u64(3 * features[min(i + u64(24), last)])])
            for line in range(3):
                prefetch(cells, soon + line * LANES)
            head = u64(3 * features[i])
            start, size, run = i64(heads[head]), i64(heads[head + u64(1)]), 0
            while run == 0 or run < size & _LENGTH:
                copy_run(classes, count + run, cells, start + run)
                copy_run(weights, count + run, cells, start + run + (size >> 16))
                fill_run(factors, count + run, values[i])
                run += LANES
            i, count = i + u64(1), count + (size & _LENGTH)
        for j in range(u64(count)):
            scores[classes[j]] += factors[j] * weights[j]


@step
def _rivals(scores: Array, best: Any, active: Array, found: Array) -> int:
    """List the classes near the best score, with their scores."""
    floor, count = max(best - _REACH, f32(0.01)), _MOST_RIVALS
    while count == _MOST_RIVALS:
        count = 0
        for first in range(0, len(scores), BLOCK):
            bits = above(scores, first, floor)
            while bits and count < _MOST_RIVALS:
                active[count] = first + lowest_bit(bits)
                found[count], count, bits = scores[np.uint32(active[count])], count + 1, bits & bits - 1
        floor += max((best - floor) / f32(3), f32(0.01))
    return count


@step
def _add_cell(store: Arrays, head: int, label: int, weight: Any, used: int, most: int) -> int:
    """Give a row a cell: in its room, in more room, or in place of a fainter one. Returns the storage now in use."""
    heads, cells, weights = store[0], store[2], store[3]
    start, room, length = i64(heads[head]), i64(heads[head + 1] >> 16), i64(heads[head + 1] & _LENGTH)
    wider = min(most, max(2, 2 * room if room >= LANES else min(4 * room, LANES)))
    if length == room < wider and used + 2 * wider + 2 * LANES <= len(cells):
        for j in range(length):
            cells[used + j], cells[used + wider + j] = cells[start + j], cells[start + room + j]
        heads[head], start, room, used = used, used, wider, used + 2 * wider
    place = length
    if length < room:
        heads[head + 1] = room << 16 | length + 1
    else:
        faintest = abs(weight)
        for j in range(u64(length)):
            size = abs(weights[u64(start + room) + j])
            place, faintest = i64(j) if size < faintest else place, min(size, faintest)
    if place < room:
        cells[start + place], weights[start + room + place] = label, weight
    return used


@step
def _update(
    rows: Arrays, row: int, store: Arrays, gradient: Arrays, energy: Any, settings: tuple[Any, ...], used: int
) -> int:
    """Step every feature of a row along the gradient, which is a list of classes and one of slopes."""
    (starts, features, values), (heads, squares, cells, weights) = rows, store
    (labels, slopes), (rate, rival, most) = gradient, settings
    for i in range(u64(starts[row]), u64(starts[row + 1])):
        head, value = u64(3 * features[i]), values[i]
        squares[head + u64(2)] += energy * value * value
        stride = rate * value / np.sqrt(_START + squares[head + u64(2)])
        for k in range(len(labels)):
            start, size = i64(heads[head]), i64(heads[head + u64(1)])
            place = lowest_bit(matching(cells, start, labels[k]) | 1 << LANES)
            run = LANES
            while place == run < size & _LENGTH:
                place, run = run + lowest_bit(matching(cells, start + run, labels[k]) | 1 << LANES), run + LANES
            is_there = place < size & _LENGTH
            weights[u64(start + (size >> 16) + place if is_there else len(weights) - 1)] -= stride * slopes[k]
            if (k == 0 or slopes[k] > rival) and not is_there:
                used = _add_cell(store, i64(head), labels[k], -stride * slopes[k], used, most)
    return used


@kernel
def _learn(
    rows: Arrays, truths: Array, row_weights: Array, store: Arrays, used: int, classes: int, settings: tuple[Any, ...]
) -> tuple[Array, int]:
    rate, margin, rival, most = settings
    scores, leads = np.zeros((classes + BLOCK - 1) // BLOCK * BLOCK, np.float32), np.zeros(len(truths), np.float32)
    labels, slopes = np.zeros(_MOST_RIVALS + 1, np.int32), np.zeros(_MOST_RIVALS + 1, np.float32)
    room = _PENDING + most + LANES
    pending = np.zeros(room, np.uint32), np.zeros(room, np.float32), np.zeros(room, np.float32)
    active, found = np.zeros(_MOST_RIVALS, np.int32), np.zeros(_MOST_RIVALS, np.float32)
    for row in range(len(truths)):
        truth, weight = truths[row], row_weights[row]
        for k in range(u64(len(scores))):
            scores[k] = 0
        _score(rows, row, store, pending, scores)
        own, scores[truth] = scores[truth], 0
        best = highest(scores, 0, len(scores))
        leads[row], top = own - best, max(best, own - margin)
        if weight == 0 or own - margin - best > _REACH + 4:
            continue
        count, own = _rivals(scores, best, active, found), np.exp(own - margin - top)
        total = own + f32(classes - 1 - count) * np.exp(-top)
        for k in range(count):
            found[k] = np.exp(found[k] - top)
            total += found[k]
        if own > 0.98 * total:
            continue
        labels[0], slopes[0], moved, energy = truth, own / total - 1, 1, (own / total - f32(1)) ** 2
        for k in range(count):
            labels[moved], slopes[moved] = active[k], found[k] / total
            energy += slopes[moved] * slopes[moved]
            moved += slopes[moved] > _LEAST_GRADIENT
        gradient, energy = (labels[:moved], slopes[:moved]), f32(energy * weight * weight)
        used = _update(rows, row, store, gradient, energy, (rate * weight, rival, most), used)
    return leads, used
