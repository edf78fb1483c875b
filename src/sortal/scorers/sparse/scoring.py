"""The kernels that turn a text's tokens into probabilities of nodes: a two-level hierarchical softmax.

1. The scores of all columns are the tokens' values times the weight matrix, times the inverse temperature.
2. A branch's score is its own, plus that of its top-level ancestor, plus the best fine score among its nodes.
3. A softmax over the best few branches and "no code" gives the branches' probabilities.
4. A second softmax, over the fine scores of a branch's nodes, divides its probability among them.

Both softmaxes take a score that is not among the best few to be 0. See layout.py for branches and heads.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sortal.core.compiled import Array, f32, i64, kernel, step, u64
from sortal.core.intrinsics import BLOCK, LANES, above, borrowed, fill_run, highest, lowest_bit, prefetch
from sortal.core.ragged import add_four
from sortal.scorers.protocol import BEST_SCORE, INVERSE_LENGTH, KNOWN_SHARE, NO_NODES, Candidates, Limits
from sortal.scorers.sparse.layout import Layout, TreeArrays
from sortal.scorers.sparse.lexicon import Tokens
from sortal.scorers.sparse.weights import WEIGHT_STEP, Weights, columns_of, four_entries, steps_of

_FINE_SCALE = f32(2.4)  # Scales the second softmax, whose scores come from one head and not from the sum of three.
_FEW_COLUMNS = 10_000
_LEAD_OVER_DEFAULT = f32(0.5)
_LIMIT_BONUS = f32(100)  # Added to the scores of the nodes that a row is limited to, so that no other is chosen.


class Beam(NamedTuple):
    """How many candidates are listed for a text."""

    branches: int
    nodes_per_branch: int
    score_range: float  # A branch or node that scores this far below the best is not listed.
    min_to_expand: float  # A branch's nodes are listed only if its probability is this share of the best branch's.


WIDE_BEAM = Beam(branches=12, nodes_per_branch=4, score_range=6.0, min_to_expand=0.01)
# Quicker, for the same guesses. A model keeps the beam with which it was calibrated.
NARROW_BEAM = Beam(branches=6, nodes_per_branch=4, score_range=4.5, min_to_expand=0.04)
_NO_LIMITS = Limits(np.empty(0, np.int64), NO_NODES)


def candidates_of(
    tokens: Tokens,
    weights: Weights,
    layout: Layout,
    inverse_temperature: float,
    beams: Sequence[Beam],
    wanted: Array = NO_NODES,
    limits: Limits | None = None,
) -> list[Candidates]:
    """The candidates within each of one or two beams, from one pass. See `Scorer.candidates`."""
    if len(wanted) and (len(wanted) != len(tokens.lengths) or wanted.max() >= len(layout.tree)):
        raise ValueError("`wanted` needs a node of this tree, or -1, for every text.")
    model, choice = (weights, layout.arrays, inverse_temperature), (wanted.astype(np.int32), limits or _NO_LIMITS)
    starts, columns, signals, logs = _score_rows(tokens, *model, (beams[0], beams[-1]), len(beams), *choice)
    found = []
    for own, own_signals in zip(starts, signals, strict=True):
        nodes, leaves, probabilities = (column[own[0] : own[-1]] for column in columns)
        found.append(Candidates(own - own[0], nodes, leaves, probabilities, own_signals, logs))
    return found


class _Best(NamedTuple):
    """Room for the best few columns, best first. `values` holds their scores, and then exponentials of those."""

    columns: Array
    values: Array


class _Output(NamedTuple):
    nodes: Array
    leaves: Array
    probabilities: Array


@step
def _room_for(count: int) -> _Best:
    return _Best(np.empty(count, np.int32), np.empty(count, np.float32))


@step
def _add_scores(tokens: Tokens, row: int, weights: Weights, scale: Any, scores: Array) -> None:
    """`scores += scale * tokens[row] @ weights`, prefetching the weights of tokens that come later."""
    ids, starts, entries, last = tokens.ids, weights.starts, weights.entries, u64(len(tokens.ids) - 1)
    for i in range(u64(tokens.starts[row]), u64(tokens.starts[row + 1])):
        prefetch(starts, i64(ids[min(i + u64(40), last)]))
        soon = i64(starts[u64(ids[min(i + u64(16), last)])])
        prefetch(entries, soon)
        prefetch(entries, soon + 15)
        value = tokens.values[i] * scale
        at, end = u64(starts[u64(ids[i])]), u64(starts[u64(ids[i] + 1)])
        while at < end:
            four = four_entries(weights, at, end)
            add_four(scores, columns_of(four), value, steps_of(four))
            at += u64(4)


@step
def _clear_scores(
    tokens: Tokens, row: int, weights: Weights, tree: TreeArrays, is_limited: bool, scores: Array
) -> None:
    """Set the scores back to 0. A row touches few of a large fine head's columns, so only those are visited."""
    is_sparse = tree.first_fine_column > 0 and tree.columns > _FEW_COLUMNS and not is_limited
    for k in range(u64(tree.first_fine_column if is_sparse else tree.columns)):
        scores[k] = 0
    for i in range(u64(tokens.starts[row]), u64(tokens.starts[row + 1] if is_sparse else 0)):
        token = u64(tokens.ids[i])
        at, end = u64(weights.starts[token]), u64(weights.starts[token + u64(1)])
        while at < end:
            a, b, c, d = columns_of(four_entries(weights, at, end))
            scores[a] = scores[b] = scores[c] = scores[d] = 0
            at += u64(4)


@step
def _add_top_scores(scores: Array, tree: TreeArrays, inherited: Array) -> None:
    """Add to each branch's score that of its top-level ancestor."""
    for run in range(u64(len(tree.run_starts))):
        fill_run(inherited, tree.run_starts[run], scores[tree.run_columns[run]])
    for k in range(u64(len(tree.branch_nodes) if len(tree.run_starts) else 0)):
        scores[k] += inherited[k]


@step
def _add_limit_bonus(scores: Array, tree: TreeArrays, limits: Limits, row: int) -> Any:
    """Raise, once each, the branches and nodes in a row's sorted subtrees. Returns what that adds to the best score."""
    if not len(limits.starts) or limits.starts[row] == limits.starts[row + 1]:
        return f32(0)
    next_branch = next_node = 0
    for i in range(limits.starts[row], limits.starts[row + 1]):
        node, end = limits.nodes[i], tree.subtree_ends[limits.nodes[i]]
        for branch in range(max(tree.branch_of[node], next_branch), tree.branch_of[end - 1] + 1):
            scores[branch] += _LIMIT_BONUS
        for under in range(max(node, next_node), end if tree.first_fine_column else 0):
            scores[tree.first_fine_column + under] += _LIMIT_BONUS
        next_branch, next_node = max(next_branch, tree.branch_of[end - 1] + 1), max(next_node, end)
    return _LIMIT_BONUS * f32(2 if tree.first_fine_column else 1)


@step
def _top_k(scores: Array, first: int, end: int, floor: Any, best: _Best, most: int) -> int:
    """Fill `best` by insertion with the `most` highest of `scores[first:end]` above a floor. Returns their number."""
    columns, values, count = best.columns, best.values, 0
    for block in range(first, end, BLOCK):
        bits = above(scores, block, floor) & (-1 if end - block >= BLOCK else (1 << end - block) - 1)
        while bits:
            at, bits = u64(block + lowest_bit(bits)), bits & bits - 1
            if scores[at] > floor:
                count = min(count + 1, most)
                k = count - 1
                while k and values[k - 1] < scores[at]:
                    columns[k], values[k], k = columns[k - 1], values[k - 1], k - 1
                columns[k], values[k] = at, scores[at]
                floor = values[count - 1] if count == most else floor
    return count


@step
def _fine_columns(tree: TreeArrays, branch: int) -> tuple[int, int]:
    return tree.first_fine_column + tree.branch_nodes[branch], tree.first_fine_column + tree.fine_ends[branch]


@step
def _branch_softmax(scores: Array, tree: TreeArrays, best: _Best, count: int) -> tuple[Any, Any]:
    """Replace the listed branches' scores by exp(score - peak). Returns the peak and the softmax's denominator."""
    peak, values = f32(0), best.values
    for k in range(count):
        if tree.first_fine_column:
            first, end = _fine_columns(tree, best.columns[k])
            values[k] += highest(scores, first, end) + tree.size_penalties[best.columns[k]]
        peak = max(peak, values[k])
    top_no_code = scores[tree.run_columns[-1]] if len(tree.run_columns) else 0
    no_code = scores[tree.no_code_column] + (top_no_code + (scores[tree.columns - 1] if tree.first_fine_column else 0))
    total = np.exp(f32(min(no_code - peak, 60))) + f32(len(tree.branch_nodes) - count) * np.exp(-peak)
    for k in range(count):
        values[k] = np.exp(values[k] - peak)
        total += values[k]
    return peak, total


@step
def _node_softmax(scores: Array, tree: TreeArrays, branch: int, beam: Beam, best: _Best) -> tuple[int, Any, Any]:
    """List a branch's best nodes with their exponentials. Returns their number, the peak score and the denominator."""
    first, end = _fine_columns(tree, branch)
    peak = highest(scores, first, end)
    count = _top_k(scores, first, end, f32(max(peak - beam.score_range / _FINE_SCALE, 0)), best, beam.nodes_per_branch)
    total = f32(end - first - count) * np.exp(-_FINE_SCALE * peak)
    for k in range(count):
        best.values[k] = np.exp(_FINE_SCALE * (best.values[k] - peak))
        total += best.values[k]
    return count, peak, total


@step
def _best_leaf(scores: Array, tree: TreeArrays, branch: int) -> int:
    """The leaf that stands for a branch: the default leaf of the best-scored of the lowest branches in its subtree."""
    nodes, ends = tree.branch_nodes, tree.subtree_ends
    if tree.default_leaves[nodes[branch]] == nodes[branch]:
        return int(nodes[branch])
    best = tree.branch_of[ends[nodes[branch]] - 1]
    for under in range(best - 1, branch, -1):
        if scores[under] >= scores[best] and nodes[under + 1] >= ends[nodes[under]]:
            best = under
    return int(tree.default_leaves[nodes[best]])


@step
def _leaf_under(scores: Array, tree: TreeArrays, node: int, best: _Best, listed: int) -> int:
    """The leaf that stands for a node: that of the best-scored node under it, if it clearly beats the default leaf.

    `best` lists some of the best-scored among the node and those under it.
    """
    fine, default = tree.first_fine_column, tree.default_leaves[node]
    floor = max(scores[fine + default], f32(0)) + _LEAD_OVER_DEFAULT
    if listed and best.columns[0] == fine + node:
        listed = _top_k(scores, fine + node + 1, fine + tree.subtree_ends[node], floor, best, i64(1))
    leads = listed and scores[best.columns[0]] > floor
    return int(tree.default_leaves[best.columns[0] - fine] if leads else default)


@step
def _append(out: _Output, count: int, node: int, leaf: int, probability: Any) -> int:
    out.nodes[count], out.leaves[count], out.probabilities[count] = node, leaf, probability
    return count + 1


@step
def _append_nodes(
    out: _Output, count: int, scores: Array, tree: TreeArrays, branch: int, probability: Any, beam: Beam, best: _Best
) -> int:
    """Append a branch's best nodes, and then the branch itself with what is left of its probability."""
    listed, _, total = _node_softmax(scores, tree, branch, beam, best)
    own, rest = tree.branch_nodes[branch], probability
    for k in range(listed):
        node, share = best.columns[k] - tree.first_fine_column, probability * best.values[k] / total
        if node != own:
            count = _append(out, count, node, tree.default_leaves[node], share)
            rest -= share
    return _append(out, count, own, _leaf_under(scores, tree, own, best, listed), max(rest, 0))


@step
def _log_probabilities(
    scores: Array, tree: TreeArrays, node: int, log_total: Any, beam: Beam, best: _Best
) -> tuple[float, float]:
    """The log probability of a node's branch, and of the node within that branch. Both are 0 for node -1."""
    if node < 0:
        return 0.0, 0.0
    branch = tree.branch_of[node]
    if not tree.first_fine_column:
        return np.float64(scores[branch] - log_total), 0.0
    _, peak, total = _node_softmax(scores, tree, branch, beam, best)
    within = _FINE_SCALE * (scores[tree.first_fine_column + node] - peak) - np.log(total)
    return np.float64(scores[branch] + peak + tree.size_penalties[branch] - log_total), np.float64(within)


@step
def _append_branches(
    out: _Output, count: int, scores: Array, tree: TreeArrays, beam: Beam, is_known: bool, best: _Best, nodes: _Best
) -> tuple[int, Any, Any]:
    """Append a row's candidates. Returns the new count, the best branch's score and the softmax's denominator."""
    branches = len(tree.branch_nodes)
    floor = max(highest(scores, 0, branches) - f32(beam.score_range), f32(0))
    listed = _top_k(scores, i64(0), branches if is_known else 0, floor, best, beam.branches)
    peak, total = _branch_softmax(scores, tree, best, listed)
    for k in range(listed):
        branch, probability = best.columns[k], best.values[k] / total
        if tree.fine_ends[branch] > tree.branch_nodes[branch] + 1 and best.values[k] >= beam.min_to_expand:
            count = _append_nodes(out, count, scores, tree, branch, probability, beam, nodes)
        else:
            count = _append(out, count, tree.branch_nodes[branch], _best_leaf(scores, tree, branch), probability)
    return count, peak, total


@step
def _score_each(given: Any, inverse_temperature: float, beams: tuple[Beam, Beam], scratch: Any, results: Any) -> None:
    tokens, weights, tree, wanted, limits = borrowed(given)
    scores, inherited, best, best_nodes = borrowed(scratch)
    starts, out, signals, wanted_logs = borrowed(results)
    for row in range(len(tokens.lengths)):
        _add_scores(tokens, row, weights, f32(inverse_temperature * WEIGHT_STEP), scores)
        bonus = _add_limit_bonus(scores, tree, limits, row)
        _add_top_scores(scores, tree, inherited)
        is_known = tokens.known_shares[row] > 0 or bonus > 0
        for turn in range(len(starts)):
            beam, count = beams[turn], starts[turn, row]
            count, peak, total = _append_branches(out, count, scores, tree, beam, is_known, best, best_nodes)
            starts[turn, row + 1] = count
            signals[turn, row, BEST_SCORE] = np.log(f32(1) + max(peak - bonus, f32(0)))
            signals[turn, row, KNOWN_SHARE] = tokens.known_shares[row]
            signals[turn, row, INVERSE_LENGTH] = 1 / max(tokens.lengths[row], f32(1))
            if len(wanted):
                logs = _log_probabilities(scores, tree, wanted[row], peak + np.log(total), beam, best_nodes)
                wanted_logs[row, 0], wanted_logs[row, 1] = logs
        _clear_scores(tokens, row, weights, tree, bonus > 0, scores)


@kernel
def _score_rows(
    tokens: Tokens,
    weights: Weights,
    tree: TreeArrays,
    inverse_temperature: float,
    beams: tuple[Beam, Beam],
    turns: int,
    wanted: Array,
    limits: Limits,
) -> tuple[Array, tuple[Array, Array, Array], Array, Array]:
    """The fields of `Candidates`. `starts` and `signals` have one more axis, for the beams. The last is the widest."""
    rows, widest = len(tokens.lengths), beams[1]
    room = rows * widest.branches * (widest.nodes_per_branch + 1 if tree.first_fine_column else 1)
    out = _Output(np.empty(turns * room, np.int32), np.empty(turns * room, np.int32), np.empty(turns * room, f32))
    starts, signals = np.empty((turns, rows + 1), np.int64), np.empty((turns, rows, 3), f32)
    wanted_logs = np.empty((len(wanted), 2), f32)
    scores, inherited = np.zeros(tree.columns + BLOCK, f32), np.empty(len(tree.branch_nodes) + LANES, f32)
    best = _room_for(widest.branches), _room_for(widest.nodes_per_branch)
    for turn in range(turns):
        starts[turn, 0] = turn * room
    given, results = (tokens, weights, tree, wanted, limits), (starts, out, signals, wanted_logs)
    _score_each(given, inverse_temperature, beams, (scores, inherited, *best), results)
    return starts, (out.nodes, out.leaves, out.probabilities), signals, wanted_logs
