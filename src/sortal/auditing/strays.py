"""Groups of rows that share a word, such as a brand, and sit together in a class where they do not belong.

Such rows vouch for each other, so the models learn the mistake. Here each group is taken out of its class, and its
other words are asked, by naive Bayes, where they belong.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.auditing.noise import related
from sortal.auditing.wordbag import WordBag
from sortal.core import Array
from sortal.scorers.sparse.dataset import in_chunks
from sortal.taxonomy import Taxonomy

_FEWEST_ROWS, _OWN_SHARE, _MOST_OF_CLASS = 5, 0.8, 0.7
_SMOOTHING = 200.0  # Words' worth of the whole table that is added to each class.
_LEAST_STRENGTH = 1.0
_MOST_TRIED, _MOST_LISTED, _CELLS_AT_ONCE = 30_000, 100, 1 << 21


class Group(NamedTuple):
    word: str
    given: int
    suggested: int
    rows: int
    strength: float  # By how much the suggested class explains each of the other words better, in log odds.
    examples: list[str]


def stray_groups(bag: WordBag, tree: Taxonomy) -> list[Group]:
    """The plainest cases first. A group that mostly repeats an earlier one is left out."""
    counts = (bag.classes @ bag.words).tocsr()
    nodes, words = _tried(bag, counts)
    if not len(nodes):
        return []
    holders = bag.words.T.tocsr()[words].tocoo()
    inside = bag.nodes[holders.col] == nodes[holders.row]
    members = csr_array((holders.data[inside], (holders.row[inside], holders.col[inside])), shape=holders.shape)
    rivals, strengths, ranks = map(np.concatenate, zip(*_weighed(bag, counts, members, nodes, words), strict=True))
    groups, taken = list[Group](), np.zeros(len(bag.nodes), bool)
    listed = np.flatnonzero((strengths >= _LEAST_STRENGTH) & ~related(tree, rivals, nodes))
    for at in listed[np.argsort(-ranks[listed], kind="stable")]:
        rows = members.indices[members.indptr[at] : members.indptr[at + 1]]
        if taken[rows].mean() <= 0.5 and len(groups) < _MOST_LISTED:
            taken[rows], size = True, round(bag.copies[rows].sum())
            found = int(nodes[at]), int(rivals[at]), size, float(strengths[at]), bag.texts.take(rows[:3]).to_pylist()
            groups.append(Group(bag.typed(rows[0], words[at]), *found))
    return groups


def _tried(bag: WordBag, counts: Any) -> tuple[Array, Array]:
    """Each word that keeps to one class and is in a part of its rows, with that class."""
    cells = counts.tocoo()
    wanted = (cells.data >= _FEWEST_ROWS) & (cells.data >= _OWN_SHARE * counts.sum(0)[cells.col])
    found = np.flatnonzero(wanted & (cells.data <= _MOST_OF_CLASS * bag.classes.sum(1)[cells.row]))
    found = found[np.argsort(-cells.data[found], kind="stable")[:_MOST_TRIED]]
    return cells.row[found], cells.col[found]


def _weighed(bag: WordBag, counts: Any, members: Any, nodes: Array, words: Array) -> Iterator[tuple[Array, ...]]:
    """For some groups at a time: the best other class, its lead for each word, and how much the group matters."""
    totals, sizes = counts.sum(0), counts.sum(1)
    used, prior = np.flatnonzero(sizes), _SMOOTHING * totals / totals.sum()
    lifts = counts[used].astype(np.float64)
    lifts.data = np.log1p(lifts.data / prior[lifts.indices])
    lifts = lifts.T.tocsr()
    for part in in_chunks(np.arange(len(nodes)), max(_CELLS_AT_ONCE // len(used), 1)):
        cells = (members[part] @ bag.words).tocoo()
        own_nodes, held = nodes[part], np.bincount(cells.row, cells.data, len(part))
        # A word that is found nowhere else says nothing, and one that the rows repeat says little more.
        telling = (cells.data < totals[cells.col]) & (cells.col != words[part][cells.row])
        group, word, times = cells.row[telling], cells.col[telling], cells.data[telling]
        weights = times**0.5
        lengths = np.bincount(group, weights, len(part))
        scores = (csr_array((weights, (group, word)), shape=cells.shape) @ lifts).toarray()
        scores -= lengths[:, None] * np.log(sizes[used] + _SMOOTHING)
        scores[np.arange(len(part)), np.searchsorted(used, own_nodes)] = -np.inf
        left = _cells(counts, own_nodes[group], word) - times
        own = np.bincount(group, weights * np.log1p(left / prior[word]), len(part))
        own = own - lengths * np.log(sizes[own_nodes] - held + _SMOOTHING)
        strengths = (scores.max(1) - own) / (lengths + 5)
        yield used[scores.argmax(1)], strengths, strengths * lengths**0.25


def _cells(matrix: Any, rows: Array, columns: Array) -> Array:
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)
