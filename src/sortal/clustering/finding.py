"""From texts to clusters: find small kinds in a sample, place every text in one, then merge and name them."""

from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.clustering.clusters import Clusters
from sortal.clustering.kinds import Kinds
from sortal.clustering.merging import Groups
from sortal.clustering.naming import first_of_each, names_of
from sortal.clustering.space import Space
from sortal.clustering.terms import text_keys
from sortal.clustering.vocabulary import Matrix
from sortal.core import Array, Progress, in_order, uniform
from sortal.errors import InputError
from sortal.tables import texts_of

MOST_CLUSTERS = 2000
_SAMPLE, _BATCH = 100_000, 16_384
_KINDS_PER_CLUSTER, _MOST_KINDS = 4, 4000
_MOST_SUMS = 60_000_000  # Terms times kinds.
_LEAST_LIKENESS = 0.2  # A text that is less like every kind is left out. Less is asked where few words are shared.
_STRAY_LIKENESS, _STRAY_SHARE = 0.05, 0.1
_EXAMPLES = 3


def find_clusters(
    texts: pa.Array | pa.ChunkedArray,
    k: int | None = None,
    *,
    model: Any = None,
    encoder: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Clusters:
    """Group texts by what they name, into `k` clusters if the texts allow so many, or as many as they show.

    `model` is a model or its path, and `encoder` the name of one. Neither threads nor row order change the groups.
    """
    if k is not None and not (isinstance(k, Integral) and 1 <= k <= MOST_CLUSTERS):
        raise InputError(f"-k is a number of clusters from 1 to {MOST_CLUSTERS:,}, not {k!r}. It may be left out.")
    texts, repeats, places = _distinct(texts_of(pa.table({"text": texts}), ["text"]), seed, threads)
    count = _kind_count(min(len(texts), _SAMPLE), k)
    space = Space(texts[:_SAMPLE], repeats[:_SAMPLE], _MOST_SUMS // count, model, encoder)
    kinds = _by_size(_kinds(texts, repeats, space, count, threads, progress or Progress()), repeats)
    clusters, families = (_by_size(np.append(up, -1)[kinds], repeats) for up in _merged(kinds, repeats, space, k))
    return _described(texts, clusters, families, space, clusters[places])


def _kinds(texts: pa.Array, repeats: Array, space: Space, count: int, threads: int | None, progress: Progress) -> Array:
    """The kind of each text, or -1."""
    kinds = Kinds.fit(space.sampled, 1 + np.log(repeats[:_SAMPLE]), count)
    found = [kinds.nearest(space.sampled, kinds.members)]
    progress.begin("Clustering", len(texts[_SAMPLE:]))
    for part in in_order(lambda some: kinds.nearest(space.vectors(some)), _batches(texts[_SAMPLE:]), threads):
        found.append(part)
        progress.advance(len(part[0]))
    nearest, likeness = map(np.concatenate, zip(*found, strict=True))
    shared = space.sampled.power(2).sum() / max(space.sampled.shape[0], 1)  # Low in a small file of varied texts.
    return np.where(likeness > _LEAST_LIKENESS * shared, nearest, -1)


def _merged(kinds: Array, repeats: Array, space: Space, k: int | None) -> tuple[Array, Array]:
    """The cluster and the family of each kind, or -1 for a small one that only `k` has forced into a cluster."""
    groups = Groups.of(space.profiles(kinds), _totals(kinds))
    clusters = groups.merged(k) if k else groups.merged(1, groups.telling_likeness())
    families = groups.joined(clusters).merged(round((clusters.max(initial=0) + 1) ** 0.5))[clusters]
    rows = _totals(kinds, repeats)
    stray = (groups.belonging(clusters) < _STRAY_LIKENESS) & (rows < _STRAY_SHARE * _totals(clusters, rows)[clusters])
    return np.where(stray, -1, clusters), np.where(stray, -1, families)


def _totals(labels: Array, amounts: Array | None = None) -> Array:
    """The amount, or else the count, that has each label. Label -1 is none."""
    return np.bincount(labels + 1, amounts, 1)[1:]


def _batches(texts: pa.Array) -> list[pa.Array]:
    return [texts.slice(start, _BATCH) for start in range(0, len(texts), _BATCH)]


def _distinct(texts: pa.Array, seed: int, threads: int | None) -> tuple[pa.Array, Array, Array]:
    """The distinct texts, in a random order that favours the repeated; the rows of each; and each row's text."""
    keys = np.concatenate([np.empty(0, np.uint64), *in_order(text_keys, _batches(texts), threads)])
    keys, firsts, places, repeats = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    order = np.argsort(uniform(keys, seed) / repeats, kind="stable")
    return texts.take(firsts[order]), repeats[order], np.argsort(order)[places]


def _kind_count(texts: int, k: int | None) -> int:
    wanted = _KINDS_PER_CLUSTER * k if k else round(10 * texts**0.5)
    return max(k or 1, min(wanted, _MOST_KINDS, texts))


def _by_size(labels: Array, repeats: Array) -> Array:
    """The labels in use, renumbered from the one with most rows."""
    sizes = _totals(labels, repeats)
    renumbered: Array = np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)[labels].astype(np.int32)
    return renumbered


def _described(texts: pa.Array, clusters: Array, families: Array, space: Space, labels: Array) -> Clusters:
    count = clusters.max(initial=-1) + 1
    parents = np.zeros(count, np.int32)
    parents[clusters[clusters >= 0]] = families[clusters >= 0]
    typical_first = np.argsort(-_typicality(clusters, space.sampled[:, : space.vocabulary.stems.size]), kind="stable")
    return Clusters(
        labels,
        names_of(texts, clusters, count, space.vocabulary),
        _totals(labels),
        [texts.take(rows).to_pylist() for rows in first_of_each(clusters, typical_first, count, _EXAMPLES)],
        parents,
        names_of(texts, families, families.max(initial=-1) + 1, space.vocabulary),
    )


def _typicality(clusters: Array, sampled: Matrix) -> Array:
    """The product of each sampled text with the sum of its cluster, and zero for the other texts."""
    cells = sampled.tocoo()
    _, cell = np.unique(clusters[cells.row].astype(np.int64) * sampled.shape[1] + cells.col, return_inverse=True)
    return np.bincount(cells.row, cells.data * np.bincount(cell, cells.data)[cell], len(clusters))
