"""The epochs over a dataset that train each softmax head."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sortal.core.compiled import Array
from sortal.core.settings import Settings
from sortal.core.threads import in_order
from sortal.scorers.sparse.dataset import Bucket, Chunk, Dataset, in_chunks
from sortal.scorers.sparse.hyperparameters import Hyperparameters
from sortal.scorers.sparse.layout import Layout, SoftmaxHead
from sortal.scorers.sparse.sgd import SoftmaxSGD
from sortal.scorers.sparse.weights import pruned

_CHUNK_ROWS = 4096
_CENTROIDS_PER_FEATURE = 48
_LEARNT_LEAD = 5.5  # In a large corpus, later epochs skip a row whose class has led by this much beyond the margin.
_TRIAL_ROWS, _VALIDATION_ROWS, _MIN_VALIDATION_ROWS, _MIN_GAIN = 60_000, 10_000, 200, 0.002
FoldFilter = Callable[[Array], Array]  # Given the rows' folds, whether to train on each.


class Trainer:
    """Every head's weights. Updates are serial and in a seeded order, so the number of threads cannot change them."""

    def __init__(self, dataset: Dataset, layout: Layout, parameters: Hyperparameters, settings: Settings) -> None:
        self.dataset, self.layout, self.parameters, self._settings = dataset, layout, parameters, settings
        max_entries = settings.working_memory // 28 // len(layout.heads) // parameters.runs
        self.runs = [  # For each run, a model for each head.
            [SoftmaxSGD(dataset.features, len(head.columns), parameters, max_entries) for head in layout.heads]
            for _ in range(parameters.runs)
        ]
        self.centroids: dict[str, Any] = {}  # By head's name: a CSR matrix of features by classes.

    def train(self, bucket_at: Callable[[int], Bucket], wanted: FoldFilter) -> None:
        """Run every epoch over the wanted rows of each bucket."""
        random, parameters = np.random.default_rng(self._settings.seed), self.parameters
        for models in self.runs:
            active_rows: dict[int, Array] = {}
            for _ in range(parameters.epochs):
                for number in random.permutation(len(self.dataset)):
                    bucket = bucket_at(number)
                    is_active = active_rows.setdefault(number, wanted(bucket.rows["fold"]))
                    order = np.flatnonzero(is_active)  # Shuffled once already, and faster to read in this order.
                    order = order if parameters.large_corpus else random.permutation(order)
                    for chosen, leads in self._fit_rows(models, bucket, order):
                        if parameters.large_corpus:
                            is_active[chosen] = leads < parameters.margin + _LEARNT_LEAD
                    self._settings.progress.advance(len(is_active))
        for head in self.layout.heads:
            if head.centroid_weight:
                self.centroids[head.name] = self._centroids(head, map(bucket_at, range(len(self.dataset))), wanted)

    def _chunks(self, bucket: Bucket, order: Array, size: int = _CHUNK_ROWS) -> Iterator[Chunk]:
        make = partial(self.dataset.chunk, bucket, position_decay=self.parameters.position_decay)
        return in_order(make, in_chunks(order, size), self._settings.threads)

    def _fit_rows(self, models: list[SoftmaxSGD], bucket: Bucket, order: Array) -> Iterator[tuple[Array, Array]]:
        """Train the heads side by side. Yields each chunk's rows, and each row's smallest lead in any head."""
        heads = list(zip(self.layout.heads, models, strict=True))
        threads = self._settings.threads if len(heads) > 1 else 1
        for chosen, chunk in zip(in_chunks(order, _CHUNK_ROWS), self._chunks(bucket, order), strict=True):
            yield chosen, np.min(list(in_order(partial(_fit_chunk, chunk), heads, threads)), axis=0)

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


def _fit_chunk(chunk: Chunk, trained: tuple[SoftmaxHead, SoftmaxSGD]) -> Array:
    head, model = trained
    return model.partial_fit(chunk.vectors, head.classes[chunk.nodes], chunk.weights)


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
            _fit_chunk(dataset.chunk(bucket, chosen, decay), trained)
        chunks = (dataset.chunk(held, rows, decay) for held, rows in validation)
        leads = (_fit_chunk(chunk._replace(weights=0 * chunk.weights), trained) for chunk in chunks)
        return sum(int((some > 0).sum()) for some in leads)

    flat, decaying = in_order(right_answers, (False, True), settings.threads)
    return decaying > flat + _MIN_GAIN * size
