"""The words that decided an answer, from the weights that scored it."""

from typing import NamedTuple

import pyarrow as pa

from sortal.core import Array, cleaned
from sortal.core.tokeniser import spellings
from sortal.model.classifier import Classifier, slices

_MOST_FOR, _MOST_AGAINST, _FAINT = 4, 2, 0.05


class Reason(NamedTuple):
    """A word as typed, and how far it moves the log odds of the answer against its nearest rival."""

    word: str
    weight: float


def reasons(classifier: Classifier, texts: pa.Array, nodes: Array) -> list[list[Reason]]:
    """For each text, the few words that speak most for its node, then those that speak most against it."""
    found: list[list[Reason]] = []
    folding = classifier.scorer.folding
    for some in slices(texts):
        weights = classifier.scorer.word_weights(some, nodes[len(found) : len(found) + len(some)])
        for text, row in zip(cleaned(some).to_pylist(), weights.tolist(), strict=True):
            found.append(_strongest(spellings(text[:4000], folding), row))
    return found


def worded(found: list[Reason]) -> str:
    """Reasons as one cell: `luva (+3.1), cirúrgica (+2.0), couro (-0.7)`."""
    return ", ".join(f"{word} ({weight:+.1f})" for word, weight in found)


def _strongest(words: list[str], weights: list[float]) -> list[Reason]:
    totals: dict[str, Reason] = {}
    for word, weight in zip(words, weights, strict=False):
        earlier = totals.get(word.casefold(), Reason(word, 0.0))
        totals[word.casefold()] = Reason(earlier.word, round(earlier.weight + weight, 3))
    ordered = sorted(totals.values(), key=lambda reason: -reason.weight)
    in_favour = [reason for reason in ordered[:_MOST_FOR] if reason.weight >= _FAINT]
    return in_favour + [reason for reason in ordered[::-1][:_MOST_AGAINST] if reason.weight <= -_FAINT]
