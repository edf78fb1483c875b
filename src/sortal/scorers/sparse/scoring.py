"""The kernels that score rows of tokens.

A branch's score is its own, plus that of its top-level ancestor, plus that of its best node in the fine layer.
A softmax over the likeliest branches gives their probabilities, and a second shares each out among its nodes.
"""

from typing import Any

import numpy as np

from sortal.core.compiled import Array, f32, i64, kernel, step, u64
from sortal.core.intrinsics import BLOCK, LANES, above, copy_run, fill_run, highest, lowest_bit, prefetch
from sortal.scorers.sparse.weights import COLUMN_BITS, COLUMN_MASK, MOST_CELLS, WEIGHT_STEP

_FINE_SHARPNESS = f32(2.4)  # Within a branch only one layer speaks.
_ALLOWED = f32(100)  # Added to the scores of the nodes that a row is limited to.
_PENDING = 1024  # Cells gathered before they are added to the scores.
Arrays = tuple[Array, ...]


@step
def _add_tokens(tokens: Arrays, row: int, table: Arrays, scale: Any, pending: Arrays, scores: Array) -> None:
    """Add a row's weights to the scores. Its cells are first laid end to end, to be added in one long loop."""
    (starts, ids, values), (row_starts, cells), (laid, factors) = tokens[:3], table, pending
    i, end, last = u64(starts[row]), u64(starts[row + 1]), u64(len(ids) - 1)
    while i < end:
        count = 0
        while i < end and count < _PENDING:
            prefetch(row_starts, i64(ids[min(i + u64(40), last)]))
            soon = i64(row_starts[u64(ids[min(i + u64(16), last)])])
            prefetch(cells, soon)
            prefetch(cells, soon + LANES - 1)
            start, run = i64(row_starts[u64(ids[i])]), 0
            length = i64(row_starts[u64(ids[i] + 1)]) - start
            while run == 0 or run < length:
                copy_run(laid, count + run, cells, start + run)
                fill_run(factors, count + run, values[i] * scale)
                run += LANES
            i, count = i + u64(1), count + length
        for j in range(u64(count)):
            factors[j] *= f32(laid[j] >> COLUMN_BITS)
            laid[j] &= COLUMN_MASK
        for j in range(u64(count)):
            scores[np.uint32(laid[j])] += factors[j]


@step
def _favour(scores: Array, tree: Arrays, first_fine: int, subtrees: Array) -> None:
    branch_of, ends, done, done_node = tree[1], tree[4], -1, 0
    for node in subtrees:
        for branch in range(max(branch_of[node], done + 1), branch_of[ends[node] - 1] + 1):
            scores[branch] += _ALLOWED
        for under in range(max(node, done_node), ends[node] if first_fine else 0):
            scores[first_fine + under] += _ALLOWED
        done, done_node = max(done, branch_of[ends[node] - 1]), max(done_node, ends[node])


@step
def _best_few(scores: Array, first: int, end: int, floor: Any, places: Array, found: Array) -> int:
    """List the best scores above a floor, best first, as far as the list has room."""
    count = 0
    for block in range(first, end, BLOCK):
        bits = above(scores, block, floor) & (-1 if end - block >= BLOCK else (1 << end - block) - 1)
        while bits:
            at, bits = u64(block + lowest_bit(bits)), bits & bits - 1
            if scores[at] > floor:
                count = min(count + 1, len(found))
                k = count - 1
                while k and found[k - 1] < scores[at]:
                    places[k], found[k], k = places[k - 1], found[k - 1], k - 1
                places[k], found[k] = at, scores[at]
                floor = found[count - 1] if count == len(found) else floor
    return count


@step
def _share_out(scores: Array, tree: Arrays, branch: int, fine: tuple[Any, ...]) -> tuple[int, Any, Any]:
    """List a branch's best nodes with their weights. Gives their number, the best score, and the weight of all."""
    first_fine, reach, places, weights = fine
    first, end = first_fine + tree[0][branch], first_fine + tree[3][branch]
    peak = highest(scores, first, end)
    count = _best_few(scores, first, end, f32(max(peak - reach / _FINE_SHARPNESS, 0)), places, weights)
    total = f32(end - first - count) * np.exp(-_FINE_SHARPNESS * peak)
    for k in range(count):
        weights[k] = np.exp(_FINE_SHARPNESS * (weights[k] - peak))
        total += weights[k]
    return count, peak, total


@step
def _best_leaf(scores: Array, tree: Arrays, branch: int) -> int:
    """The first leaf of the best-scored branch that is, or lies under, this one and has no branch under it."""
    branches, branch_of, ends, first_leaves = tree[0], tree[1], tree[4], tree[5]
    if first_leaves[branches[branch]] == branches[branch]:
        return int(branches[branch])
    best = branch_of[ends[branches[branch]] - 1]
    for under in range(best - 1, branch, -1):
        if scores[under] >= scores[best] and branches[under + 1] >= ends[branches[under]]:
            best = under
    return int(first_leaves[branches[best]])


@step
def _emit(out: Arrays, count: int, node: int, leaf: int, probability: Any) -> int:
    out[0][count], out[1][count], out[2][count] = node, leaf, probability
    return count + 1


@step
def _emit_fine(
    out: Arrays, count: int, scores: Array, tree: Arrays, branch: int, share: Any, fine: tuple[Any, ...]
) -> int:
    """Write a branch's best nodes, and then the branch with what is left of its probability."""
    node, first_leaves, first_fine, places, weights = tree[0][branch], tree[5], fine[0], fine[2], fine[3]
    listed, _, total = _share_out(scores, tree, branch, fine)
    rest, leaf = share, -1
    for k in range(listed):
        under = places[k] - first_fine
        if under != node:
            count = _emit(out, count, under, first_leaves[under], share * weights[k] / total)
            rest, leaf = rest - share * weights[k] / total, first_leaves[under] if leaf < 0 else leaf
    return _emit(out, count, node, first_leaves[node] if leaf < 0 else leaf, max(rest, 0))


@step
def _weigh(scores: Array, tree: Arrays, columns: int, first_fine: int, chosen: Array, found: Array) -> tuple[Any, Any]:
    """Turn the chosen branches' scores into weights beside the best. Gives the best score, and the weight of all."""
    branches, tops, fine_ends, penalties = tree[0], tree[2], tree[3], tree[6]
    best, outside = f32(0), scores[(len(branches) + BLOCK - 1) // BLOCK * BLOCK]
    for k in range(len(chosen)):
        if first_fine:
            peak = highest(scores, first_fine + branches[chosen[k]], first_fine + fine_ends[chosen[k]])
            found[k] += peak + penalties[chosen[k]]
        best = max(best, found[k])
    outside += (scores[tops[-1]] if len(tops) else 0) + (scores[columns - 1] if first_fine else 0)
    total = np.exp(f32(min(outside - best, 60))) + f32(len(branches) - len(chosen)) * np.exp(-best)
    for k in range(len(chosen)):
        found[k] = np.exp(found[k] - best)
        total += found[k]
    return best, total


@step
def _log_chances(scores: Array, tree: Arrays, node: int, log_total: Any, fine: tuple[Any, ...]) -> tuple[float, float]:
    """The log probability of a node's branch, and of the node within it."""
    branch, first_fine = tree[1][node], fine[0]
    if not first_fine:
        return np.float64(scores[branch] - log_total), 0.0
    _, peak, within = _share_out(scores, tree, branch, fine)
    own = _FINE_SHARPNESS * (scores[first_fine + node] - peak) - np.log(within)
    return np.float64(scores[branch] + peak + tree[6][branch] - log_total), np.float64(own)


@kernel
def score_rows(
    tokens: Arrays,
    table: Arrays,
    tree: Arrays,
    settings: tuple[Any, ...],
    wanted: Array,
    limit_starts: Array,
    limits: Array,
) -> Arrays:
    """The fields of `Candidates`. `tree` is a layout's arrays."""
    columns, first_fine, inverse_temperature, most_branches, most_leaves, reach, worth_opening = settings
    branches, tops, fine_ends, known, lengths = tree[0], tree[2], tree[3], tokens[3], tokens[4]
    rows, count, room = len(known), 0, len(known) * most_branches * (most_leaves + 1 if first_fine else 1)
    out = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    starts, signals, logs = (
        np.zeros(rows + 1, np.int64),
        np.empty((rows, 3), np.float32),
        np.empty((len(wanted), 2), np.float32),
    )
    pending = np.empty(_PENDING + MOST_CELLS + LANES, np.int32), np.empty(_PENDING + MOST_CELLS + LANES, np.float32)
    chosen, found = np.empty(most_branches, np.int32), np.empty(most_branches, np.float32)
    fine = first_fine, reach, np.empty(most_leaves, np.int32), np.empty(most_leaves, np.float32)
    scores = np.zeros(columns + BLOCK, np.float32)
    for row in range(rows):
        for k in range(u64(columns)):
            scores[k] = 0
        _add_tokens(tokens, row, table, f32(inverse_temperature * WEIGHT_STEP), pending, scores)
        lift = f32(0)
        if len(limit_starts) and limit_starts[row + 1] > limit_starts[row]:
            _favour(scores, tree, first_fine, limits[limit_starts[row] : limit_starts[row + 1]])
            lift = _ALLOWED * f32(2 if first_fine else 1)
        for k in range(u64(max(len(tops) - 1, 0))):
            scores[k] += scores[np.uint32(tops[k])]
        floor = max(highest(scores, 0, len(branches)) - f32(reach), f32(0))
        listed = _best_few(scores, 0, len(branches) if known[row] > 0 or lift else 0, floor, chosen, found)
        best, total = _weigh(scores, tree, columns, first_fine, chosen[:listed], found)
        for k in range(listed):
            branch, share = chosen[k], found[k] / total
            if fine_ends[branch] > branches[branch] + 1 and found[k] >= worth_opening:
                count = _emit_fine(out, count, scores, tree, branch, share, fine)
            else:
                count = _emit(out, count, branches[branch], _best_leaf(scores, tree, branch), share)
        starts[row + 1], signals[row, 0] = count, np.log(f32(1) + max(best - lift, f32(0)))
        signals[row, 1], signals[row, 2] = known[row], 1 / max(lengths[row], 1)
        if len(wanted):
            chances = (
                _log_chances(scores, tree, wanted[row], best + np.log(total), fine) if wanted[row] >= 0 else (0.0, 0.0)
            )
            logs[row, 0], logs[row, 1] = chances
    return starts, out[0][:count], out[1][:count], out[2][:count], signals, logs


@kernel
def token_scores(starts: Array, ids: Array, row_starts: Array, cells: Array, columns: Array) -> Array:
    """For each token, the sum of its weights in the given columns of its row."""
    scores = np.zeros(len(ids), np.float32)
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            for j in range(row_starts[ids[i]], row_starts[ids[i] + 1]):
                for k in range(columns.shape[1]):
                    if cells[j] & COLUMN_MASK == columns[row, k]:
                        scores[i] += (cells[j] >> COLUMN_BITS) * WEIGHT_STEP
    return scores
