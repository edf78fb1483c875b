"""The words that decided an answer, from the weights that scored it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, cleaned, kernel, split_words
from sortal.core.tokeniser import typed_words
from sortal.model.classifier import Classifier
from sortal.scorers import Candidates

_MOST_FOR, _MOST_AGAINST, _FAINT = 4, 2, 0.05


class Reason(NamedTuple):
    """A word as typed, and how far it moves the log odds of the answer against its nearest rival."""

    word: str
    weight: float


def reasons(classifier: Classifier, texts: pa.Array, nodes: Array) -> list[list[Reason]]:
    """For each of a few texts, the words that speak most for its node, then those that speak most against it."""
    starts, words, weights = _deciding_words(classifier, texts, nodes)
    found = list(map(Reason, words.to_pylist(), weights.tolist()))
    return [found[start:end] for start, end in pairwise(starts)]


def reason_cells(classifier: Classifier, texts: pa.Array, nodes: Array, rivals: Candidates | None = None) -> pa.Array:
    """Each text's reasons as one cell, such as `luva (+3.1), cirúrgica (+2.0), couro (-0.7)`, or null for none."""
    starts, words, weights = _deciding_words(classifier, texts, nodes, rivals)
    tenths = pa.array(np.trunc(weights * 10 + np.copysign(0.5, weights))).dictionary_encode()
    shown = pa.array([f"({tenth / 10:+.1f})" for tenth in tenths.dictionary.to_pylist()], pa.string())
    parts = pc.binary_join_element_wise(words.cast(pa.string()), shown.take(tenths.indices), " ")
    return pc.binary_join(pa.ListArray.from_arrays(starts, parts, mask=pa.array(starts[1:] == starts[:-1])), ", ")


def _deciding_words(
    classifier: Classifier, texts: pa.Array, nodes: Array, rivals: Candidates | None = None
) -> tuple[Array, pa.Array, Array]:
    """The offset of each text's reasons, and all their words and weights."""
    folding, by_position = classifier.scorer.folding, classifier.scorer.word_weights(texts, nodes, rivals)
    texts = cleaned(texts)
    split = split_words(texts, folding)
    starts, chosen, weights = _strongest(split.row_starts, split.hashes, by_position)
    return starts, typed_words(texts, folding).take(chosen), weights.round(3)


@kernel
def _strongest(row_starts: Array, hashes: Array, by_position: Array) -> tuple[Array, Array, Array]:
    """Each row's offset, and the indices and weights of its strongest words. A repeated word's weights are summed."""
    rows, room = len(by_position), len(by_position) * (_MOST_FOR + _MOST_AGAINST)
    starts, chosen, weights = np.empty(rows + 1, np.int32), np.empty(room, np.int64), np.empty(room, np.float64)
    sums, count, starts[0] = np.empty(by_position.shape[1], np.float64), 0, 0
    for row in range(rows):
        first, length = row_starts[row], row_starts[row + 1] - row_starts[row]
        for at in range(length):
            same, sums[at] = 0, 0
            while hashes[first + same] != hashes[first + at]:
                same += 1
            sums[same] += by_position[row, at]
        for rank in range(_MOST_FOR + _MOST_AGAINST if length else 0):
            sign, best = 1 if rank < _MOST_FOR else -1, 0
            for at in range(1, length):
                best = at if sign * sums[at] > sign * sums[best] else best
            if sign * sums[best] >= _FAINT:
                chosen[count], weights[count], sums[best], count = first + best, sums[best], 0, count + 1
        starts[row + 1] = count
    return starts, chosen[:count], weights[:count]
