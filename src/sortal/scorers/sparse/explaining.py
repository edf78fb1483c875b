"""Divides an answer's lead over its nearest rival among the words of its text."""

import numpy as np

from sortal.core.compiled import Array, f32, kernel, u64
from sortal.core.intrinsics import prefetch
from sortal.scorers.protocol import WORD_POSITIONS, Candidates
from sortal.scorers.sparse.layout import Layout, TreeArrays
from sortal.scorers.sparse.lexicon import Tokens
from sortal.scorers.sparse.weights import WEIGHT_STEP, Weights, columns_of, four_entries, steps_of


def word_leads(tokens: Tokens, weights: Weights, layout: Layout, found: Candidates, nodes: Array) -> Array:
    """Rows by word positions: what each word adds to the score of the row's node, less what it adds to its rival's."""
    pairs = _own_and_rival(found, nodes.astype(np.int64), layout.arrays)
    columns = np.stack([head.columns[head.classes[pairs]] for head in layout.heads], axis=2)
    columns[pairs < 0] = -1
    return _leads_by_word(tokens, weights, columns, np.zeros(layout.columns + 1, np.int8))


@kernel
def _own_and_rival(found: Candidates, nodes: Array, tree: TreeArrays) -> Array:
    """By row: the likeliest candidate within its node, and the likeliest outside the node's branch and path, or -1."""
    pairs, ends = np.empty((len(nodes), 2), np.int64), tree.subtree_ends
    for row in range(len(nodes)):
        node, pairs[row, 0], pairs[row, 1], own_best, rival_best = nodes[row], nodes[row], -1, -1.0, -1.0
        for i in range(found.starts[row], found.starts[row + 1] if node >= 0 else 0):
            branch, other, probability = tree.branch_nodes[tree.branch_of[node]], found.nodes[i], found.probabilities[i]
            if node <= other < ends[node] and probability >= own_best:
                pairs[row, 0], own_best = other, probability
            if not (branch <= other < ends[branch] or other <= node < ends[other]) and probability >= rival_best:
                pairs[row, 1], rival_best = other, probability
    return pairs


@kernel
def _leads_by_word(tokens: Tokens, weights: Weights, columns: Array, signs: Array) -> Array:
    """Rows by word positions: the weights in each row's `columns[row, 0]`, less those in `columns[row, 1]`.

    `signs` is all 0, with a place for each column and one more for column -1. A pair of words share their weight.
    """
    leads = np.zeros((len(columns), WORD_POSITIONS), np.float64)
    last = len(tokens.ids) - 1
    for row in range(len(columns)):
        for head in range(columns.shape[2]):
            signs[columns[row, 0, head]] += 1
            signs[columns[row, 1, head]] -= 1
        for i in range(tokens.starts[row], tokens.starts[row + 1]):
            prefetch(weights.starts, tokens.ids[min(i + 32, last)])
            prefetch(weights.entries, weights.starts[tokens.ids[min(i + 16, last)]])
            at, end, steps = u64(weights.starts[tokens.ids[i]]), u64(weights.starts[tokens.ids[i] + 1]), f32(0)
            while at < end:
                four, left = four_entries(weights, at, end), end - at
                a, b, c, d = columns_of(four)
                if signs[a] | signs[b] | signs[c] | signs[d]:
                    p, q, r, s = steps_of(four)
                    steps += signs[a] * p + signs[b] * q * (left > 1)
                    steps += signs[c] * r * (left > 2) + signs[d] * s * (left > 3)
                at += u64(4)
            leads[row, tokens.positions[i]] += steps * WEIGHT_STEP * tokens.values[i] / 2
            leads[row, tokens.partners[i]] += steps * WEIGHT_STEP * tokens.values[i] / 2
        for head in range(columns.shape[2]):
            signs[columns[row, 0, head]] = signs[columns[row, 1, head]] = 0
    return leads
