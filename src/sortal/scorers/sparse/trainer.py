"""The epochs over a dataset that train each softmax head."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sortal.core.compiled import Array
from sortal.core.settings import Settings
from sortal.core.threads import in_order, thread_map
from sortal.scorers.sparse.dataset import Bucket, Chunk, Dataset, in_chunks
from sortal.scorers.sparse.hyperparameters import Hyperparameters
from sortal.scorers.sparse.layout import Layout, SoftmaxHead
from sortal.scorers.sparse.sgd import SHARDS, Gradients, SoftmaxSGD
from sortal.scorers.sparse.weights import pruned

_CHUNK_ROWS = _MINIBATCH_ROWS = 4096
_CENTROIDS_PER_FEATURE = 48
_ROWS_FOR_MINIBATCHES = 1_000_000
_TRIAL_ROWS, _VALIDATION_ROWS, _MIN_VALIDATION_ROWS, _MIN_GAIN = 60_000, 10_000, 200, 0.002
FoldFilter = Callable[[Array], Array]  # Given the rows' folds, whether to train on each.


class Trainer:
    """Every head's weights. Each feature's updates come in a seeded order, which threads cannot change."""

    def __init__(self, dataset: Dataset, layout: Layout, parameters: Hyperparameters, settings: Settings) -> None:
        self.dataset, self.layout, self.parameters, self._settings = dataset, layout, parameters, settings
        max_entries = settings.working_memory // 28 // len(layout.heads) // parameters.runs
        self.runs = [  # For each run, a model for each head.
            [
                SoftmaxSGD(dataset.features, len(head.columns), head.limited(parameters), max_entries)
                for head in layout.heads
            ]
            for _ in range(parameters.runs)
        ]
        self.centroids: dict[str, Any] = {}  # By head's name: a CSR matrix of features by classes.

    def train(self, bucket_at: Callable[[int], Bucket], wanted: FoldFilter) -> None:
        """Run every epoch over the wanted rows of each bucket."""
        random, parameters = np.random.default_rng(self._settings.seed), self.parameters
        in_minibatches = parameters.large_corpus and self.dataset.rows >= _ROWS_FOR_MINIBATCHES
        fit_rows = self._fit_minibatches if in_minibatches else self._fit_rows
        for models in self.runs:
            unlearnt: dict[int, Array] = {}  # By bucket, a matrix of heads by rows.
            for _ in range(parameters.epochs):
                for number in random.permutation(len(self.dataset)):
                    bucket = bucket_at(number)
                    if number not in unlearnt:
                        unlearnt[number] = np.tile(wanted(bucket.rows["fold"]), (len(models), 1))
                    order = np.flatnonzero(unlearnt[number].any(axis=0))  # Shuffled once, and faster in this order.
                    order = order if parameters.large_corpus else random.permutation(order)
                    fit_rows(models, bucket, order, unlearnt[number])
                    self._settings.progress.advance(len(bucket.rows))
        for head in self.layout.heads:
            if head.centroid_weight:
                self.centroids[head.name] = self._centroids(head, map(bucket_at, range(len(self.dataset))), wanted)

    def _chunks(self, bucket: Bucket, order: Array, size: int = _CHUNK_ROWS) -> Iterator[Chunk]:
        make = partial(self.dataset.chunk, bucket, position_decay=self.parameters.position_decay)
        return in_order(make, in_chunks(order, size), self._settings.threads)

    def _fit_rows(self, models: list[SoftmaxSGD], bucket: Bucket, order: Array, unlearnt: Array) -> None:
        """Train the heads side by side, each on the rows that it has yet to learn."""
        threads = self._settings.threads if len(models) > 1 else 1
        enough = self.parameters.margin + self.parameters.learnt_lead

        def fit_head(rows: Array, chunk: Chunk, number: int) -> None:
            chosen = np.flatnonzero(unlearnt[number, rows])
            leads = _fit_chunk(chunk, self.layout.heads[number], models[number], chosen)
            unlearnt[number, rows[chosen]] = leads < enough

        for rows, chunk in zip(in_chunks(order, _CHUNK_ROWS), self._chunks(bucket, order), strict=True):
            list(in_order(partial(fit_head, rows, chunk), reversed(range(len(models))), threads))

    def _fit_minibatches(self, models: list[SoftmaxSGD], bucket: Bucket, order: Array, unlearnt: Array) -> None:
        """Train on a few chunks at a time: threads share first the rows' gradients, and then the features' updates."""
        heads, enough = list(enumerate(self.layout.heads)), self.parameters.margin + self.parameters.learnt_lead

        def gradients(rows: Array) -> list[Gradients]:
            vectors, nodes, weights = self.dataset.chunk(bucket, rows, self.parameters.position_decay)
            found = [models[at].gradients(vectors, head.classes[nodes], weights) for at, head in heads]
            unlearnt[:, rows] = [of_head.leads < enough for of_head in found]
            return found

        def descend(minibatch: list[list[Gradients]], shard: int) -> None:
            for found in minibatch:
                for model, of_head in zip(models, found, strict=True):
                    model.descend(of_head, shard)

        with thread_map(self._settings.threads) as in_parallel:
            for rows in in_chunks(order, _MINIBATCH_ROWS):
                minibatch = in_parallel(gradients, np.array_split(rows, min(SHARDS, len(rows))))
                in_parallel(partial(descend, minibatch), range(SHARDS))

    def _centroids(self, head: SoftmaxHead, buckets: Iterable[Bucket], wanted: FoldFilter) -> Any:
        """Each class's mean vector at unit norm (Rocchio). It helps classes with too few rows for gradient descent."""
        from scipy.sparse import csr_array

        classes, features = len(head.columns), self.dataset.features
        sums = csr_array((classes, features), dtype=np.float32)
        for bucket in buckets:
            for vectors, nodes, weights in self._chunks(bucket, np.flatnonzero(wanted(bucket.rows["fold"])), 1 << 16):
                rows = np.arange(len(nodes), dtype=np.int32)
                members = csr_array((weights, (head.classes[nodes], rows)), shape=(classes, len(rows)))
                parts = vectors.values, vectors.features, vectors.starts.astype(np.int32)
                sums += members @ csr_array(parts, shape=(len(rows), features))
        owners = np.repeat(np.arange(classes), np.diff(sums.indptr))
        sums.data /= np.sqrt(np.bincount(owners, sums.data**2, classes) + 1e-12).astype(np.float32)[owners]
        return pruned(sums.T.tocsr(), 0, _CENTROIDS_PER_FEATURE)


def _fit_chunk(chunk: Chunk, head: SoftmaxHead, model: SoftmaxSGD, chosen: Array | None = None) -> Array:
    return model.partial_fit(chunk.vectors, head.classes[chunk.nodes], chunk.weights, chosen)


def position_decay_helps(dataset: Dataset, layout: Layout, settings: Settings) -> bool:
    """Whether a short training of the branch head does better on fold 1 if later words count for less."""
    parameters, head, bucket = replace(dataset.parameters, max_classes=16), layout.heads[0], dataset.bucket(0)
    order, per_bucket = np.flatnonzero(bucket.rows["fold"] != 1), 1 + _VALIDATION_ROWS // len(dataset)
    validation = [(held, np.flatnonzero(held.rows["fold"] == 1)[:per_bucket]) for held in dataset.held]
    if sum(len(rows) for _, rows in validation) < _MIN_VALIDATION_ROWS and not settings.quick:
        # With few labelled rows or none, a twelfth of the other examples is held out instead.
        validation, order = [(bucket, order[: len(order) // 12])], order[len(order) // 12 :]
    if (size := sum(len(rows) for _, rows in validation)) < _MIN_VALIDATION_ROWS:
        return False
    order = order[: _TRIAL_ROWS // 2] if parameters.large_corpus else np.tile(order[:_TRIAL_ROWS], 2)

    def right_answers(decay: bool) -> int:
        trained = head, SoftmaxSGD(dataset.features, len(head.columns), parameters, settings.working_memory // 64)
        for chosen in in_chunks(order, _CHUNK_ROWS):
            _fit_chunk(dataset.chunk(bucket, chosen, decay), *trained)
        chunks = (dataset.chunk(held, rows, decay) for held, rows in validation)
        leads = (_fit_chunk(chunk._replace(weights=0 * chunk.weights), *trained) for chunk in chunks)
        return sum(int((some > 0).sum()) for some in leads)

    flat, decaying = in_order(right_answers, (False, True), settings.threads)
    return decaying > flat + _MIN_GAIN * size
