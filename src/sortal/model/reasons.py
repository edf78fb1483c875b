"""The words that decided an answer, from the weights that scored it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.core.tokeniser import spellings
from sortal.model.classifier import Classifier, slices

_MOST_FOR, _MOST_AGAINST, _FAINT = 4, 2, 0.05
_POSITIONS = 64


class Reason(NamedTuple):
    """A word as typed, and how far it moves the log odds of the answer against its nearest rival."""

    word: str
    weight: float


def reasons(classifier: Classifier, texts: pa.Array, nodes: Array) -> list[list[Reason]]:
    """For each text, the few words that speak most for its node, then those that speak most against it."""
    found: list[list[Reason]] = []
    folding = classifier.scorer.lexicon.folding
    for some in slices(texts):
        weights = _word_weights(classifier, some, nodes[len(found) : len(found) + len(some)])
        for text, row in zip(some.to_pylist(), weights.tolist(), strict=True):
            found.append(_strongest(spellings(text[:4000], folding), row))
    return found


def worded(found: list[Reason]) -> str:
    """Reasons as one cell: `luva (+3.1), cirúrgica (+2.0), couro (-0.7)`."""
    return ", ".join(f"{word} ({weight:+.1f})" for word, weight in found)


def _word_weights(classifier: Classifier, texts: pa.Array, nodes: Array) -> Array:
    """Rows by word positions. A link's weight is shared between its two words."""
    tokens = classifier.scorer.lexicon.tokens(texts)
    own, rivals = _contenders(classifier, texts, nodes)
    evidence = classifier.scorer.evidence(tokens, own) - classifier.scorer.evidence(tokens, rivals)
    rows = np.repeat(np.arange(len(nodes)) * _POSITIONS, np.diff(tokens.starts))
    halves = (
        np.bincount(rows + at, evidence / 2, len(nodes) * _POSITIONS)
        for at in (tokens.sources & 255, tokens.sources >> 8)
    )
    return np.add(*halves).reshape(len(nodes), _POSITIONS)


def _contenders(classifier: Classifier, texts: pa.Array, nodes: Array) -> tuple[Array, Array]:
    """The likeliest candidate within each row's node, and the likeliest outside the node's branch and path."""
    tree, found = classifier.taxonomy, classifier.scorer.candidates(texts, 2)
    order = np.argsort(found.probabilities, kind="stable")
    rows, candidates = np.repeat(np.arange(len(nodes)), np.diff(found.starts))[order], found.nodes[order]
    layout = classifier.scorer.layout
    branches = np.append(layout.branches, -1)[layout.layers[0].classes[nodes]]
    inside = tree.contains(nodes[rows], candidates)
    outside = ~tree.contains(branches[rows], candidates) & ~tree.contains(candidates, nodes[rows]) & (nodes[rows] >= 0)
    own, rivals = nodes.copy(), np.full(len(nodes), -1)
    own[rows[inside]], rivals[rows[outside]] = candidates[inside], candidates[outside]
    return own, rivals


def _strongest(words: list[str], weights: list[float]) -> list[Reason]:
    totals: dict[str, Reason] = {}
    for word, weight in zip(words, weights, strict=False):
        earlier = totals.get(word.casefold(), Reason(word, 0.0))
        totals[word.casefold()] = Reason(earlier.word, round(earlier.weight + weight, 3))
    ordered = sorted(totals.values(), key=lambda reason: -reason.weight)
    in_favour = [reason for reason in ordered[:_MOST_FOR] if reason.weight >= _FAINT]
    return in_favour + [reason for reason in ordered[::-1][:_MOST_AGAINST] if reason.weight <= -_FAINT]
