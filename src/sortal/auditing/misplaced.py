"""Groups of rows that share a word, such as a brand, and sit together in a class where they do not belong.

The models learn such a mistake, since the word predicts the label. So each group is taken out of its class, and a naive
Bayes classifier is asked where the group's *other* words belong.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.auditing.word_matrix import WordMatrix
from sortal.core import Array, folding_table, split_words
from sortal.model.label_errors import related
from sortal.taxonomy import Taxonomy

_FEWEST_ROWS = 5
_LEAST_IN_CLASS = 0.8  # Of a word's rows, the share that must be in one class.
_MOST_OF_CLASS = 0.7  # Of that class's rows, the share that may have the word.
_SMOOTHING = 200.0  # So many words, in the proportions of the whole table, are added to each class.
_PRIOR_WORDS = 5  # Added to a group's words before dividing by them, so that a few words give no great strength.
_LEAST_STRENGTH = 1.0
_MOST_TRIED, _MOST_LISTED, _CELLS_AT_ONCE = 30_000, 100, 1 << 21


class MisplacedGroup(NamedTuple):
    word: str
    given: int
    suggested: int
    rows: int
    strength: float  # By how much the suggested class explains each of the other words better, in log odds.
    examples: list[str]


def misplaced_groups(matrix: WordMatrix, tree: Taxonomy) -> list[MisplacedGroup]:
    """The plainest cases first. A group that mostly repeats an earlier one is left out."""
    counts = (matrix.members @ matrix.words).tocsr()
    counts.sort_indices()  # So that single cells are found by binary search.
    classes, words = _words_of_one_class(matrix, counts, tree)
    if not len(classes):
        return []
    holders = matrix.words.T.tocsr()[words].tocoo()
    inside = matrix.classes[holders.col] == classes[holders.row]
    members = csr_array((holders.data[inside], (holders.row[inside], holders.col[inside])), shape=holders.shape)
    bayes, step = _NaiveBayes(counts), max(_CELLS_AT_ONCE // int(np.count_nonzero(counts.sum(axis=1))), 1)
    parts = (slice(start, start + step) for start in range(0, len(classes), step))
    found = [bayes.best_other(members[part] @ matrix.words, classes[part], words[part]) for part in parts]
    rivals, leads, lengths = map(np.concatenate, zip(*found, strict=True))
    strengths = leads / (lengths + _PRIOR_WORDS)

    groups, taken = list[MisplacedGroup](), np.zeros(len(matrix.classes), bool)
    listed = np.flatnonzero((strengths >= _LEAST_STRENGTH) & ~related(tree, rivals, classes))
    for at in listed[np.argsort(-(strengths * lengths**0.25)[listed], kind="stable")]:
        rows = members.indices[members.indptr[at] : members.indptr[at + 1]]
        if taken[rows].mean() <= 0.5 and len(groups) < _MOST_LISTED:
            taken[rows], word, size = True, matrix.as_typed(rows[0], words[at]), round(matrix.copies[rows].sum())
            examples = matrix.texts.take(rows[:3]).to_pylist()
            groups.append(MisplacedGroup(word, int(classes[at]), int(rivals[at]), size, float(strengths[at]), examples))
    return groups


def _words_of_one_class(matrix: WordMatrix, counts: Any, tree: Taxonomy) -> tuple[Array, Array]:
    """Pairs of a class and a word that keeps to it. A word of the class's own name belongs there, and is left out."""
    cells = counts.tocoo()
    wanted = (cells.data >= _FEWEST_ROWS) & (cells.data >= _LEAST_IN_CLASS * counts.sum(axis=0)[cells.col])
    wanted &= cells.data <= _MOST_OF_CLASS * matrix.members.sum(axis=1)[cells.row]
    names = split_words(tree.names, folding_table())
    name_keys = names.hashes + np.repeat(np.arange(len(tree), dtype=np.uint64), np.diff(names.row_starts))
    found = np.flatnonzero(wanted)
    found = found[~np.isin(matrix.hashes[cells.col[found]] + cells.row[found].astype(np.uint64), name_keys)]
    found = found[np.argsort(-cells.data[found], kind="stable")[:_MOST_TRIED]]
    return cells.row[found], cells.col[found]


class _NaiveBayes:
    """Multinomial naive Bayes, from a sparse matrix of word counts by class.

    log P(word | class) is log(1 + count / prior) - log(size + smoothing), plus a term that is the same for all classes.
    """

    def __init__(self, counts: Any) -> None:
        self.counts, self.totals, self.sizes = counts, counts.sum(axis=0), counts.sum(axis=1)
        self.used, self.priors = np.flatnonzero(self.sizes), _SMOOTHING * self.totals / self.totals.sum()
        logs = counts[self.used].astype(np.float64)
        logs.data = np.log1p(logs.data / self.priors[logs.indices])
        self.logs = logs.T.tocsr()

    def best_other(self, groups: Any, classes: Array, shared: Array) -> tuple[Array, Array, Array]:
        """For each group: the best other class, its lead over the group's own class, and the words that were counted.

        `groups` is their word counts, `classes` their own classes, and `shared` the word that each has in common.
        """
        cells, count = groups.tocoo(), len(classes)
        # A word that is found nowhere else says nothing, and one that the rows repeat says little more.
        counted = (cells.data < self.totals[cells.col]) & (cells.col != shared[cells.row])
        group, word, times = cells.row[counted], cells.col[counted], cells.data[counted]
        weights = np.sqrt(times)
        lengths = np.bincount(group, weights, count)
        others = (csr_array((weights, (group, word)), shape=cells.shape) @ self.logs).toarray()
        others -= lengths[:, None] * np.log(self.sizes[self.used] + _SMOOTHING)
        others[np.arange(count), np.searchsorted(self.used, classes)] = -np.inf

        # The group's own class is scored without the group's rows.
        left = (np.asarray(self.counts[classes[group], word]).ravel() if len(word) else times) - times
        own = np.bincount(group, weights * np.log1p(left / self.priors[word]), count)
        own = own - lengths * np.log(self.sizes[classes] - np.bincount(cells.row, cells.data, count) + _SMOOTHING)
        return self.used[others.argmax(axis=1)], others.max(axis=1) - own, lengths
