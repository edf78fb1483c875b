"""From texts to clusters, in four steps.

1. Each distinct text becomes a TF-IDF vector that favours its head noun, which names the item (`vectoriser.py`).
2. Spherical k-means divides a sample of the texts into many micro-clusters, and every text joins the nearest.
3. Agglomerative clustering merges the micro-clusters into clusters, and those into a few families (`merging.py`).
4. Each cluster and family is named after its commonest phrases (`naming.py`).
"""

from numbers import Integral

import numpy as np
import pyarrow as pa

from sortal.clustering.clusters import Clusters
from sortal.clustering.kmeans import MicroClusters
from sortal.clustering.merging import Agglomeration
from sortal.clustering.naming import first_of_each, names_of
from sortal.clustering.terms import text_keys
from sortal.clustering.vectoriser import Vectoriser
from sortal.clustering.vocabulary import Matrix
from sortal.core import Array, Progress, in_order, uniform
from sortal.errors import InputError
from sortal.model import Classifier
from sortal.tables import texts_of

MOST_CLUSTERS = 2000
_SAMPLE, _BATCH = 100_000, 16_384
_MICRO_PER_CLUSTER, _MOST_MICRO = 4, 4000
_MOST_CENTROID_CELLS = 60_000_000  # Terms times micro-clusters: the size of the dense matrix of centroids.
_LEAST_COSINE = 0.2  # A text with a lower cosine to every centroid is left out.
# A micro-cluster is left out if it is this unlike the rest of its cluster, and has under this share of its rows.
_OUTLIER_COSINE, _OUTLIER_SHARE = 0.05, 0.1
_EXAMPLES = 3


def cluster_texts(
    texts: pa.Array | pa.ChunkedArray,
    k: int | None = None,
    *,
    classifier: Classifier | None = None,
    encoder: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Clusters:
    """Group texts by what they name, into `k` clusters at most. Without `k`, merging stops at dissimilar groups.

    A `classifier` or an `encoder` adds features. Neither threads nor row order change the groups.
    """
    if k is not None and not (isinstance(k, Integral) and 1 <= k <= MOST_CLUSTERS):
        raise InputError(f"`k=` is a number of clusters from 1 to {MOST_CLUSTERS:,}, not {k!r}. It may be left out.")
    texts, repeats, text_of_row = _distinct(texts_of(pa.table({"text": texts}), ["text"]), seed, threads)
    count = _micro_count(min(len(texts), _SAMPLE), k)
    vectoriser = Vectoriser(texts[:_SAMPLE], repeats[:_SAMPLE], _MOST_CENTROID_CELLS // count, classifier, encoder)
    micro = _by_size(_micro_clusters(texts, repeats, vectoriser, count, threads, progress or Progress()), repeats)
    clusters, families = (
        _by_size(np.append(merged, -1)[micro], repeats) for merged in _merged(micro, repeats, vectoriser, k)
    )
    return _with_names(texts, clusters, families, vectoriser, clusters[text_of_row])


def _micro_clusters(
    texts: pa.Array, repeats: Array, vectoriser: Vectoriser, count: int, threads: int | None, progress: Progress
) -> Array:
    """The micro-cluster of each text, or -1."""
    kmeans = MicroClusters.fit(vectoriser.sample_vectors, 1 + np.log(repeats[:_SAMPLE]), count)
    found = [kmeans.nearest(vectoriser.sample_vectors, kmeans.members)]
    progress.begin("Clustering", len(texts[_SAMPLE:]))
    for part in in_order(lambda some: kmeans.nearest(vectoriser.vectors(some)), _batches(texts[_SAMPLE:]), threads):
        found.append(part)
        progress.advance(len(part[0]))
    nearest, cosine = map(np.concatenate, zip(*found, strict=True))
    # Words that occur once are dropped after normalising, which lowers every cosine. Lower the threshold to match.
    mean_squared_norm = vectoriser.sample_vectors.power(2).sum() / max(vectoriser.sample_vectors.shape[0], 1)
    return np.where(cosine > _LEAST_COSINE * mean_squared_norm, nearest, -1)


def _merged(micro: Array, repeats: Array, vectoriser: Vectoriser, k: int | None) -> tuple[Array, Array]:
    """The cluster and the family of each micro-cluster, or -1 for an outlier."""
    groups = Agglomeration.of(vectoriser.centroids(micro), _totals(micro))
    clusters = groups.merged(k) if k else groups.merged(1, groups.stopping_cosine())
    families = groups.joined(clusters).merged(round((clusters.max(initial=0) + 1) ** 0.5))[clusters]
    rows = _totals(micro, repeats)
    is_outlier = (groups.cosine_with_rest(clusters) < _OUTLIER_COSINE) & (
        rows < _OUTLIER_SHARE * _totals(clusters, rows)[clusters]
    )
    return np.where(is_outlier, -1, clusters), np.where(is_outlier, -1, families)


def _totals(labels: Array, amounts: Array | None = None) -> Array:
    """For each label from 0 up, the sum of its `amounts`, or else its count. Label -1 is ignored."""
    return np.bincount(labels + 1, amounts, 1)[1:]


def _batches(texts: pa.Array) -> list[pa.Array]:
    return [texts.slice(start, _BATCH) for start in range(0, len(texts), _BATCH)]


def _distinct(texts: pa.Array, seed: int, threads: int | None) -> tuple[pa.Array, Array, Array]:
    """The distinct texts, shuffled so that repeated ones tend to come first; their counts; and each row's index."""
    keys = np.concatenate([np.empty(0, np.uint64), *in_order(text_keys, _batches(texts), threads)])
    keys, firsts, places, repeats = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    order = np.argsort(uniform(keys, seed) / repeats, kind="stable")
    return texts.take(firsts[order]), repeats[order], np.argsort(order)[places]


def _micro_count(texts: int, k: int | None) -> int:
    wanted = _MICRO_PER_CLUSTER * k if k else round(10 * texts**0.5)
    return max(k or 1, min(wanted, _MOST_MICRO, texts))


def _by_size(labels: Array, repeats: Array) -> Array:
    """The labels in use, renumbered from the one with most rows."""
    sizes = _totals(labels, repeats)
    renumbered: Array = np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)[labels].astype(np.int32)
    return renumbered


def _with_names(texts: pa.Array, clusters: Array, families: Array, vectoriser: Vectoriser, labels: Array) -> Clusters:
    """`clusters` and `families` are for the distinct `texts`. `labels` is the cluster of each row of the input."""
    count = clusters.max(initial=-1) + 1
    parents = np.zeros(count, np.int32)
    parents[clusters[clusters >= 0]] = families[clusters >= 0]
    typical_first = np.argsort(
        -_typicality(clusters, vectoriser.sample_vectors[:, : vectoriser.vocabulary.stems.size]), kind="stable"
    )
    return Clusters(
        labels,
        names_of(texts, clusters, count, vectoriser.vocabulary),
        _totals(labels),
        [texts.take(rows).to_pylist() for rows in first_of_each(clusters, typical_first, count, _EXAMPLES)],
        parents,
        names_of(texts, families, families.max(initial=-1) + 1, vectoriser.vocabulary),
    )


def _typicality(clusters: Array, sample_vectors: Matrix) -> Array:
    """The dot product of each sampled text with the sum of its cluster, and zero for the other texts."""
    cells = sample_vectors.tocoo()
    _, cell = np.unique(clusters[cells.row].astype(np.int64) * sample_vectors.shape[1] + cells.col, return_inverse=True)
    return np.bincount(cells.row, cells.data * np.bincount(cell, cells.data)[cell], len(clusters))
