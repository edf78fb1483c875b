"""Findings about the classes: those to merge, those to split, and equal texts with different labels."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sortal.auditing.auditor import Auditor
from sortal.auditing.fitting import Judged
from sortal.auditing.noise import related
from sortal.auditing.pairs import Pairs
from sortal.auditing.sample import Sample
from sortal.auditing.wordbag import WordBag
from sortal.clustering import find_clusters

_MOST_LISTED = 50
_FEWEST_IN_TWIN, _CONFUSED = 20, 0.6
_FEWEST_TO_SPLIT, _LOOSE, _MOST_TO_SPLIT, _MOST_TO_CLUSTER, _MOST_GROUPS = 40, 0.5, 5, 2_000, 8


def twins(judged: Judged, auditor: Auditor) -> Iterator[tuple[int, int, float]]:
    """Pairs that the models cannot tell apart, with their confusion: 1 is no better than always naming the larger."""
    top, given = judged.evidence.top, judged.evidence.given
    weights = judged.sample.weights * (1 - judged.beliefs.proven)
    mixed = (top >= 0) & ~related(auditor.tree, top, given)
    pairs = Pairs.summed(np.minimum(top, given)[mixed], np.maximum(top, given)[mixed], weights[mixed])
    sizes = np.bincount(given, weights, len(auditor.tree))
    smaller = np.minimum(sizes[pairs.first], sizes[pairs.second])
    confusion = np.where(smaller >= _FEWEST_IN_TWIN, pairs.values / np.maximum(smaller, 1), 0).clip(max=1)
    for at in np.argsort(-confusion, kind="stable")[:_MOST_LISTED]:
        if confusion[at] >= _CONFUSED:
            yield pairs.first[at], pairs.second[at], float(confusion[at])


def catch_alls(bag: WordBag, seed: int) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """Classes whose rows are far less like each other than is usual, with the groups inside them."""
    sizes = bag.classes.sum(1)
    judged = np.flatnonzero(sizes >= _FEWEST_TO_SPLIT)
    if len(judged) < 2:
        return
    vectors = bag.words * np.log((1 + len(bag.nodes)) / (1 + bag.words.sum(0)))
    vectors = vectors / (np.sqrt(vectors.power(2).sum(1))[:, None] + 1e-9)
    counts = sizes[judged]
    cohesion = ((bag.classes[judged] @ vectors).power(2).sum(1) - counts) / (counts * (counts - 1))  # A mean cosine.
    loose = judged[cohesion < _LOOSE * np.median(cohesion)]
    for node in loose[np.argsort(-sizes[loose], kind="stable")][:_MOST_TO_SPLIT]:
        texts = bag.texts.take(np.flatnonzero(bag.nodes == node)[:_MOST_TO_CLUSTER])
        found = find_clusters(texts, seed=seed, threads=1)
        groups = [
            {"name": name, "share": round(int(size) / len(texts), 4), "examples": examples[:3]}
            for name, size, examples in zip(found.names, found.sizes, found.examples, strict=True)
        ]
        if len(groups) > 1:
            yield node, groups[:_MOST_GROUPS]


def conflicts(sample: Sample, named: Callable[[int], dict[str, str]]) -> dict[str, Any]:
    """The sample's texts that have several labels: how many, their rows, and those with the most rows out of line."""
    _, first, texts = np.unique(sample["key"], return_index=True, return_inverse=True)
    pairs = Pairs.summed(texts, sample["node"], sample["copies"])
    owners, starts = pairs.first, np.searchsorted(pairs.first, np.arange(len(first) + 1))
    rows = np.bincount(owners, pairs.values)
    minority = rows - np.maximum.reduceat(pairs.values, starts[:-1])
    examples = []
    for text in np.argsort(-minority, kind="stable")[: min(_MOST_LISTED, np.count_nonzero(minority))]:
        part = slice(starts[text], starts[text + 1])
        labels = sorted(zip(pairs.values[part], pairs.second[part], strict=True), key=lambda pair: -pair[0])
        listed = [named(node) | {"rows": int(count)} for count, node in labels[:_MOST_GROUPS]]
        examples.append({"text": sample.texts[first[text]].as_py(), "labels": listed})
    return {"texts": int(np.count_nonzero(minority)), "rows": int(rows[minority > 0].sum()), "examples": examples}
