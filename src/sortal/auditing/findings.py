"""Findings about the classes: those to merge, those to split, and equal texts with different labels."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sortal.auditing.fitting import FittedAudit
from sortal.auditing.word_matrix import WordMatrix
from sortal.clustering import cluster_texts
from sortal.model.label_errors import PairTable, Sample
from sortal.taxonomy import Taxonomy

_MOST_LISTED = 50
_FEWEST_TO_MERGE = 15
_CONFUSED, _CONFUSED_IF_NAMED_ALIKE = 0.6, 0.01
_SEPARATOR = re.compile(r"\s*[/&,;]\s*|\s+(?:and|or|e|ou)\s+")
_FEWEST_TO_SPLIT, _MOST_TO_SPLIT = 40, 5
_LOOSE = 0.5  # A class is a catch-all if its rows are this much less alike than those of the median class.
_MOST_TO_CLUSTER, _MOST_GROUPS = 2_000, 8


def classes_to_merge(fitted: FittedAudit, tree: Taxonomy) -> list[tuple[int, int, float]]:
    """Pairs of classes that the models cannot tell apart, or that they confuse and whose names say the same.

    The confusion is the rows of either that are predicted as the other, over the rows of the smaller. At 1 the models
    do no better than always naming the larger.
    """
    predicted, given = fitted.scores.predicted, fitted.scores.labels
    weights, mixed = fitted.sample.weights * ~fitted.judgement.repair, (predicted >= 0) & ~fitted.scores.agrees
    pairs = PairTable.summed(np.minimum(predicted, given)[mixed], np.maximum(predicted, given)[mixed], weights[mixed])
    sizes, names = np.bincount(given, weights, len(tree)), tree.names.to_pylist()
    smaller = np.minimum(sizes[pairs.first], sizes[pairs.second])
    confusions = np.where(smaller >= _FEWEST_TO_MERGE, pairs.values / np.maximum(smaller, 1), 0).clip(max=1)

    def are_alike_siblings(first: int, second: int) -> bool:
        return bool(tree.parents[first] == tree.parents[second]) and _named_alike(names[first], names[second])

    found = [
        (are_alike_siblings(first, second), float(confusion), int(first), int(second))
        for first, second, confusion in zip(pairs.first, pairs.second, confusions, strict=True)
        if confusion >= _CONFUSED_IF_NAMED_ALIKE
    ]
    merges = sorted((pair for pair in found if pair[0] or pair[1] >= _CONFUSED), reverse=True)
    return [(first, second, confusion) for _, confusion, first, second in merges[:_MOST_LISTED]]


def _named_alike(first: str, second: str) -> bool:
    """Whether one name lists everything that the other does, as "Cookies & Biscuits" and "Biscuits/Cookies" do."""
    fewer, more = sorted((set(_SEPARATOR.split(name.casefold().strip())) for name in (first, second)), key=len)
    return fewer <= more


def classes_to_split(matrix: WordMatrix, seed: int) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """Classes whose rows are far less like each other than is usual, with the clusters inside them."""
    sizes = matrix.members.sum(axis=1)
    large = np.flatnonzero(sizes >= _FEWEST_TO_SPLIT)
    if len(large) < 2:
        return
    vectors = matrix.words * np.log((1 + len(matrix.classes)) / (1 + matrix.words.sum(axis=0)))
    vectors = vectors / (np.sqrt(vectors.power(2).sum(axis=1))[:, None] + 1e-9)
    # The squared length of a sum of n unit vectors is n plus the cosines of all their ordered pairs.
    counts = sizes[large]
    mean_cosines = ((matrix.members[large] @ vectors).power(2).sum(axis=1) - counts) / (counts * (counts - 1))
    loose = large[mean_cosines < _LOOSE * np.median(mean_cosines)]
    for number in loose[np.argsort(-sizes[loose], kind="stable")][:_MOST_TO_SPLIT]:
        texts = matrix.texts.take(np.flatnonzero(matrix.classes == number)[:_MOST_TO_CLUSTER])
        found = cluster_texts(texts, seed=seed, threads=1)
        groups = [
            {"name": name, "share": round(int(size) / len(texts), 4), "examples": examples[:3]}
            for name, size, examples in zip(found.names, found.sizes, found.examples, strict=True)
        ]
        if len(groups) > 1:
            yield number, groups[:_MOST_GROUPS]


def conflicts(sample: Sample, named: Callable[[int], dict[str, str]]) -> dict[str, Any]:
    """The sample's texts that have several labels: how many, their rows, and those with the largest minorities."""
    _, first, texts = np.unique(sample["key"], return_index=True, return_inverse=True)
    pairs = PairTable.summed(texts, sample["node"], sample["copies"])
    owners, nodes = pairs.first, pairs.second
    starts, rows = np.searchsorted(owners, np.arange(len(first) + 1)), np.bincount(owners, pairs.values)
    minority = rows - np.maximum.reduceat(pairs.values, starts[:-1])
    examples = []
    for text in np.argsort(-minority, kind="stable")[: min(_MOST_LISTED, np.count_nonzero(minority))]:
        part = slice(starts[text], starts[text + 1])
        labels = sorted(zip(pairs.values[part], nodes[part], strict=True), key=lambda pair: -pair[0])
        listed = [named(node) | {"rows": int(count)} for count, node in labels[:_MOST_GROUPS]]
        examples.append({"text": sample.texts[first[text]].as_py(), "labels": listed})
    return {"texts": int(np.count_nonzero(minority)), "rows": int(rows[minority > 0].sum()), "examples": examples}
