"""Stochastic gradient descent for one softmax, with a weight only where a feature has had a say about a class.

The true class must win by a margin. Step sizes follow Adagrad, per feature. A feature gains a cell for a class when
the gradient first calls for one; once its row is full, a new cell takes the place of a fainter one.
"""

from typing import Any

import numpy as np

from sortal.learner.compiled import BLOCK, Array, block_peaks, kernel, prefetch, step
from sortal.learner.ragged import starts_of
from sortal.learner.recipe import Recipe

_START = np.float32(0.3)  # Adagrad's sum before the first step.
_REACH = np.float32(6)  # Classes this far below the best get no gradient.
_MOST_RIVALS = 64


class Descent:
    """The weights of one layer while it learns."""

    def __init__(self, features: int, classes: int, recipe: Recipe, most_cells: int) -> None:
        self.classes, self._recipe = classes, recipe
        # A head is a row's first cell, its number of cells and its Adagrad sum. A cell is a class and a weight.
        # Untouched pages cost no memory.
        self._heads = np.zeros((features, 3), np.uint32)
        self._cells = np.empty((min(most_cells, 2 * features * recipe.cells + 2, 1 << 30), 2), np.uint32)
        self._used = 0

    @property
    def squares(self) -> Array:
        """Each feature's sum of squared gradients."""
        return self._heads.view(np.float32)[:, 2]

    def learn(self, starts: Array, features: Array, values: Array, classes: Array, weights: Array) -> Array:
        """Take a step for each row of some weight. Returns by how much each row's class led before its step."""
        recipe, heads, cells = self._recipe, self._heads.ravel(), self._cells.ravel()
        leads, self._used = _learn(
            (starts, features, values),
            classes,
            weights,
            (heads, heads.view(np.float32), cells, cells.view(np.float32)),
            self._used,
            self.classes,
            (np.float32(recipe.rate), np.float32(recipe.margin), np.float32(recipe.rival), recipe.cells),
        )
        return leads

    def load(self, weights: Any, squares: Array) -> None:
        """Start from a sparse matrix of weights, with no more than the recipe's cells in a row."""
        lengths = np.diff(weights.indptr)
        starts = starts_of(np.where(lengths > 0, 2 ** np.ceil(np.log2(np.maximum(lengths, 2))), 0).astype(np.int64))
        places = np.arange(weights.nnz) + np.repeat(starts[:-1] - weights.indptr[:-1], lengths)
        self._heads[:, 0], self._heads[:, 1], self.squares[:], self._used = (
            starts[:-1],
            lengths,
            squares,
            int(starts[-1]),
        )
        self._cells[places, 0], self._cells.view(np.float32)[places, 1] = weights.indices, weights.data

    def learnt(self) -> Array:
        """Whether each feature has a weight."""
        any_cells: Array = self._heads[:, 1] > 0
        return any_cells

    def matrix(self, features: Array) -> Any:
        """The weights of some features, as a sparse matrix with a row for each."""
        from scipy.sparse import csr_array

        heads = self._heads.take(features, axis=0)
        starts = starts_of(heads[:, 1])
        classes, weights = _gather(heads[:, 0].astype(np.int64), starts, self._cells.ravel())
        matrix = weights.view(np.float32), classes.view(np.int32), starts.astype(np.int32)
        return csr_array(matrix, shape=(len(features), self.classes))


@kernel
def _gather(origins: Array, starts: Array, cells: Array) -> tuple[Array, Array]:
    classes, weights = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint32)
    for i in range(len(origins)):
        prefetch(cells, 2 * origins[min(i + 16, len(origins) - 1)])
        for j in range(starts[i + 1] - starts[i]):
            classes[starts[i] + j], weights[starts[i] + j] = (
                cells[2 * (origins[i] + j)],
                cells[2 * (origins[i] + j) + 1],
            )
    return classes, weights


@step
def _score(rows: tuple[Array, Array, Array], row: int, store: tuple[Array, ...], scores: Array) -> None:
    starts, features, values = rows
    heads, cells, weights = store[0], store[2], store[3]
    one, last = np.uint64(1), np.uint64(starts[-1] - 1)
    for i in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        prefetch(heads, 3 * np.int64(features[min(i + np.uint64(48), last)]))
        soon = 2 * np.int64(heads[np.uint64(3 * features[min(i + np.uint64(24), last)])])
        prefetch(cells, soon)
        prefetch(cells, soon + 16)
        head, value = np.uint64(3 * features[i]), values[i]
        at = np.uint64(2) * heads[head]
        for _ in range(heads[head + one]):
            scores[cells[at]] += value * weights[at + one]
            at += np.uint64(2)


@step
def _rivals(scores: Array, bits: Array, peaks: Array, peak_bits: Array, active: Array, found: Array) -> tuple[int, Any]:
    """List the classes near the best score, with their scores,, and give the best."""
    best = block_peaks(bits, peaks, peak_bits)
    floor, count = max(best - _REACH, np.float32(0.01)), _MOST_RIVALS
    while count == _MOST_RIVALS:
        count = 0
        for block in range(len(peaks)):
            for k in range(np.uint64(block * BLOCK), np.uint64((block + 1) * BLOCK if peaks[block] > floor else 0)):
                if scores[k] > floor and count < _MOST_RIVALS:
                    active[count], found[count] = k, scores[k]
                    count += 1
        floor += max((best - floor) / np.float32(3), np.float32(0.01))
    return count, best


@step
def _new_cell(store: tuple[Array, ...], head: int, size: float, used: int, most: int) -> tuple[int, int]:
    """Where a new weight of this size goes in a row, or -1; and how many cells are then in use."""
    heads, cells, weights = store[0], store[2], store[3]
    start, length = np.int64(heads[head]), np.int64(heads[head + 1])
    room, full = max(2, 2 * length), length != 1 and length & (length - 1) == 0
    if full and length < most and 2 * (used + room) <= len(cells):
        for j in range(2 * length):
            cells[2 * used + j] = cells[2 * start + j]
        heads[head], start, used, full = used, used, used + room, False
    if not full:
        heads[head + 1] = length + 1
        return start + length, used
    faintest = -1
    for at in range(start, start + length):
        if abs(weights[np.uint64(2 * at + 1)]) < size:
            faintest, size = at, abs(weights[np.uint64(2 * at + 1)])
    return faintest, used


@step
def _update(
    rows: tuple[Array, Array, Array],
    row: int,
    store: tuple[Array, ...],
    work: tuple[Array, Array, Array],
    called: int,
    energy: Any,
    rate: Any,
    used: int,
    most: int,
) -> int:
    """Step every feature of a row along the gradient. The first `called` active classes are given cells."""
    starts, features, values = rows
    heads, squares, cells, weights = store
    gradient, active, bit_of = work
    one, wanted = np.uint64(1), (1 << called) - 1
    for i in range(starts[row], starts[row + 1]):
        head, value = np.uint64(3 * features[i]), values[i]
        squares[head + np.uint64(2)] += energy * value * value
        size, present = rate * value / np.sqrt(_START + squares[head + np.uint64(2)]), 0
        at = np.uint64(2) * heads[head]
        for _ in range(heads[head + one]):
            weights[at + one] -= size * gradient[cells[at]]
            present |= bit_of[cells[at]]
            at += np.uint64(2)
        for k in range(called if present != wanted else 0):
            if not present >> k & 1:
                weight = -size * gradient[active[k]]
                cell, used = _new_cell(store, np.int64(head), abs(weight), used, most)
                if cell >= 0:
                    cells[2 * cell], weights[2 * cell + 1] = active[k], weight
    return used


@kernel
def _learn(
    rows: tuple[Array, Array, Array],
    truths: Array,
    row_weights: Array,
    store: tuple[Array, ...],
    used: int,
    classes: int,
    settings: tuple[Any, ...],
) -> tuple[Array, int]:
    rate, margin, rival, most = settings
    blocks = (classes + BLOCK - 1) // BLOCK
    scores, gradient = np.zeros(blocks * BLOCK, np.float32), np.zeros(blocks * BLOCK, np.float32)
    peaks, leads = np.zeros(blocks, np.float32), np.zeros(len(truths), np.float32)
    active, found = np.zeros(_MOST_RIVALS + 1, np.int32), np.zeros(_MOST_RIVALS + 1, np.float32)
    calls, bit_of = np.zeros(16, np.int32), np.zeros(classes, np.int32)
    bits, peak_bits = scores.view(np.int32), peaks.view(np.int32)
    for row in range(len(truths)):
        truth, weight = truths[row], row_weights[row]
        _score(rows, row, store, scores)
        own, scores[truth] = scores[truth], 0
        count, best = _rivals(scores, bits, peaks, peak_bits, active, found)
        for k in range(len(scores)):
            scores[k] = 0
        leads[row], top = own - best, max(best, own - margin)
        if weight == 0 or own - margin - best > _REACH + 4:
            continue
        own = np.exp(own - margin - top)
        total = own + np.float32(classes - 1 - count) * np.exp(-top)
        for k in range(count):
            found[k] = np.exp(found[k] - top)
            total += found[k]
        if own > 0.98 * total:
            continue
        gradient[truth], calls[0], bit_of[truth], called = own / total - 1, truth, 1, 1
        energy = gradient[truth] ** 2
        for k in range(count):
            gradient[active[k]] = found[k] / total
            energy += gradient[active[k]] ** 2
            if gradient[active[k]] > rival and called < len(calls):
                calls[called], bit_of[active[k]], called = active[k], 1 << called, called + 1
        used = _update(
            rows, row, store, (gradient, calls, bit_of), called, energy * weight**2, rate * weight, used, most
        )
        active[count] = truth
        for k in range(count + 1):
            gradient[active[k]] = bit_of[active[k]] = 0
    return leads, used
