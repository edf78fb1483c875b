"""From texts to clusters: find small kinds in a sample, place every text in one, then merge and name them."""

from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from sortal.clustering.clusters import Clusters
from sortal.clustering.kinds import Kinds
from sortal.clustering.knowledge import Knowledge, sources_of
from sortal.clustering.merging import Groups
from sortal.clustering.naming import first_of_each, names_of
from sortal.clustering.terms import terms_of
from sortal.clustering.vocabulary import Matrix, Vocabulary, sums_by, unit_rows
from sortal.errors import InputError
from sortal.learner import Array, Progress, exact_keys, folding_table, in_order, split_words, uniform
from sortal.tables import texts_of

MOST_CLUSTERS = 2000
_SAMPLE, _BATCH = 40_000, 16_384
_KINDS_PER_CLUSTER, _MOST_KINDS = 4, 4000
_MOST_SUMS = 60_000_000  # Terms times kinds.
_LEAST_LIKENESS = 0.1
_ALIKE = 0.2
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

    `model` is a model or its path, and `encoder` the name of one. Neither threads nor row order change the result.
    """
    if k is not None and not (isinstance(k, Integral) and 1 <= k <= MOST_CLUSTERS):
        raise InputError(f"-k is a number of clusters from 1 to {MOST_CLUSTERS:,}, not {k!r}. It may be left out.")
    sources = sources_of(model, encoder)
    texts, repeats, places = _distinct(texts_of(pa.table({"text": texts}), ["text"]), seed, threads)
    sample = texts[:_SAMPLE]
    count = _kind_count(len(sample), k)
    terms = terms_of(sample)
    vocabulary = Vocabulary.learn(terms, repeats[:_SAMPLE], _MOST_SUMS // count)
    space = _Space(vocabulary, sources, sample, _MOST_SUMS // count)
    vectors = space.vectors(sample)
    kinds = Kinds.fit(vectors, 1 + np.log(repeats[:_SAMPLE]), count)

    progress = progress or Progress()
    progress.begin("Clustering", len(texts) - len(sample))
    found = [kinds.nearest(vectors, kinds.members)]
    for part in in_order(lambda some: kinds.nearest(space.vectors(some)), _batches(texts[_SAMPLE:]), threads):
        found.append(part)
        progress.advance(len(part[0]))
    labels, likeness = map(np.concatenate, zip(*found, strict=True))
    labels = _by_size(np.where(likeness >= _LEAST_LIKENESS, labels, -1), repeats)

    groups = Groups.of(space.profiles(vectors, labels), np.bincount(labels + 1)[1:])
    merged = groups.merged(k) if k else groups.merged(1, _ALIKE + (1 - _ALIKE) * groups.usual_likeness())
    above = groups.joined(merged).merged(round((merged.max(initial=0) + 1) ** 0.5))
    clusters = _by_size(np.append(merged, -1)[labels], repeats)
    families = _by_size(np.append(above[merged], -1)[labels], repeats)
    return _described(texts, places, clusters, families, vectors, vocabulary)


class _Space:
    """Vectors of terms, followed by what any model or encoder knows."""

    def __init__(self, vocabulary: Vocabulary, sources: list[Knowledge], sample: pa.Array, most: int) -> None:
        self._vocabulary, self._sources = vocabulary, sources
        self._columns = [_heaviest_columns(source(sample), most) for source in sources]

    def vectors(self, texts: pa.Array) -> Matrix:
        terms = terms_of(texts)
        vectors = self._vocabulary.vectors(terms)
        if not self._sources:
            return vectors
        worded = sparse.diags_array((np.diff(terms.starts) > 0) / np.sqrt(1 + len(self._sources)))
        known = [source(texts)[:, columns] for source, columns in zip(self._sources, self._columns, strict=True)]
        return sparse.csr_array(worded @ sparse.hstack([vectors, *known], "csr"), dtype=np.float32)

    def profiles(self, vectors: Matrix, labels: Array) -> Matrix:
        """Each kind's words, the commonest damped so that the rest count; and what is known of it."""
        sums = sums_by(labels[: vectors.shape[0]], vectors, labels.max(initial=-1) + 1)
        terms = self._vocabulary.stems.size
        words, known = unit_rows(sums[:, :terms].sqrt()), unit_rows(sums[:, terms:])
        return unit_rows(sparse.hstack([words, known], "csr"))


def _heaviest_columns(matrix: Matrix, most: int) -> Array:
    weights = matrix.power(2).sum(axis=0)
    return np.sort(np.argsort(-weights, kind="stable")[: min(most, np.count_nonzero(weights))])


def _batches(texts: pa.Array) -> list[pa.Array]:
    return [texts.slice(start, _BATCH) for start in range(0, len(texts), _BATCH)]


def _distinct(texts: pa.Array, seed: int, threads: int | None) -> tuple[pa.Array, Array, Array]:
    """The distinct texts, in a random order that favours the repeated; the rows of each; and each row's text."""
    folding = folding_table()
    parts = in_order(lambda some: exact_keys(split_words(some, folding)), _batches(texts), threads)
    keys = np.concatenate([np.empty(0, np.uint64), *parts])
    keys, firsts, places, repeats = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    order = np.argsort(uniform(keys, seed) / repeats, kind="stable")
    return texts.take(firsts[order]), repeats[order], np.argsort(order)[places]


def _kind_count(texts: int, k: int | None) -> int:
    wanted = _KINDS_PER_CLUSTER * k if k else round(10 * texts**0.5)
    return max(k or 1, min(wanted, _MOST_KINDS, texts))


def _by_size(labels: Array, repeats: Array) -> Array:
    """The labels in use, renumbered from the one with most rows."""
    sizes = np.bincount(labels + 1, repeats, 1)[1:]
    renumbered: Array = np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)[labels].astype(np.int32)
    return renumbered


def _described(
    texts: pa.Array, places: Array, clusters: Array, families: Array, vectors: Matrix, vocabulary: Vocabulary
) -> Clusters:
    count, labels = clusters.max(initial=-1) + 1, clusters[places]
    parents = np.zeros(count, np.int32)
    parents[clusters[clusters >= 0]] = families[clusters >= 0]
    sampled = np.flatnonzero(clusters[: vectors.shape[0]] >= 0)
    centres = sums_by(clusters[sampled], vectors[sampled], count)
    cells = vectors[sampled].tocoo()
    typical = np.zeros(len(texts))
    if cells.nnz:
        products = cells.data * centres.toarray()[clusters[sampled][cells.row], cells.col]
        typical[sampled] = np.bincount(cells.row, products, len(sampled))
    examples = first_of_each(clusters, np.argsort(-typical, kind="stable"), count, _EXAMPLES)
    return Clusters(
        labels,
        names_of(texts, clusters, count, vocabulary),
        np.bincount(labels + 1, minlength=1)[1:],
        [texts.take(rows).to_pylist() for rows in examples],
        parents,
        names_of(texts, families, families.max(initial=-1) + 1, vocabulary),
    )
