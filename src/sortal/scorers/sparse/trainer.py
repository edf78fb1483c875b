"""The passes over a dataset that train each layer."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sortal.core.compiled import Array
from sortal.core.settings import Settings
from sortal.core.threads import in_order
from sortal.scorers.sparse.dataset import Bucket, Chunk, Dataset, in_chunks
from sortal.scorers.sparse.descent import Descent
from sortal.scorers.sparse.layout import Layer, Layout
from sortal.scorers.sparse.recipe import Recipe
from sortal.scorers.sparse.weights import strongest

_CHUNK_ROWS = 4096
_CENTROID_CELLS = 48
_TRIAL_ROWS = 60_000
_FEWEST_TO_JUDGE, _CLEAR_GAIN, _NOISY = 200, 0.002, 0.68
_LEARNT = 5.5  # A row that leads by this much beyond the margin has nothing left to teach.
Wanted = Callable[[Array], Array]  # Given the rows' folds, which of them to train on.


class Trainer:
    """Every layer's weights. Updates are serial and in a seeded order, so threads cannot change them."""

    def __init__(self, dataset: Dataset, layout: Layout, recipe: Recipe, settings: Settings) -> None:
        self.dataset, self.layout, self.recipe, self._settings = dataset, layout, recipe, settings
        cells = settings.working_memory // 28 // len(layout.layers) // recipe.runs
        self.runs = [
            [Descent(dataset.features, len(layer.columns), recipe, cells) for layer in layout.layers]
            for _ in range(recipe.runs)
        ]
        self.centroids: dict[str, Any] = {}

    def train(self, buckets: Callable[[int], Bucket], count: int, wanted: Wanted) -> None:
        """Run every epoch over the wanted rows of `count` buckets."""
        random = np.random.default_rng(self._settings.seed)
        for descents in self.runs:
            open_rows: dict[int, Array] = {}
            for _ in range(self.recipe.epochs):
                for number in random.permutation(count):
                    bucket = buckets(number)
                    is_open = open_rows.setdefault(number, wanted(bucket.rows["fold"]))
                    order = np.flatnonzero(is_open)  # Shuffled already, and faster to read in this order.
                    order = order if self.recipe.lean else random.permutation(order)
                    for chosen, leads in self._pass(descents, bucket, order):
                        is_open[chosen] = (leads < self.recipe.margin + _LEARNT) | (not self.recipe.lean)
                    self._settings.progress.advance(len(is_open))
        for layer in self.layout.layers:
            if layer.centroid_weight:
                self.centroids[layer.name] = self._centroids(layer, map(buckets, range(count)), wanted)

    def _chunks(self, bucket: Bucket, order: Array, size: int = _CHUNK_ROWS) -> Iterator[Chunk]:
        make = partial(self.dataset.chunk, bucket, place_weights=self.recipe.place_weights)
        return in_order(make, in_chunks(order, size), self._settings.threads)

    def _pass(self, descents: list[Descent], bucket: Bucket, order: Array) -> Iterator[tuple[Array, Array]]:
        layers = list(zip(self.layout.layers, descents, strict=True))
        threads = self._settings.threads if len(layers) > 1 else 1
        for chosen, chunk in zip(in_chunks(order, _CHUNK_ROWS), self._chunks(bucket, order), strict=True):
            yield chosen, np.min(list(in_order(partial(_learn, chunk), layers, threads)), axis=0)

    def _centroids(self, layer: Layer, buckets: Iterable[Bucket], wanted: Wanted) -> Any:
        """Each class's mean vector, at unit length. It speaks for classes with too few rows to win by a margin."""
        from scipy.sparse import csr_array

        shape = len(layer.columns), self.dataset.features
        sums = csr_array(shape, dtype=np.float32)
        for bucket in buckets:
            for chunk in self._chunks(bucket, np.flatnonzero(wanted(bucket.rows["fold"])), 1 << 16):
                rows = np.arange(len(chunk.nodes), dtype=np.int32)
                members = csr_array((chunk.weights, (layer.classes[chunk.nodes], rows)), shape=(shape[0], len(rows)))
                vectors = chunk.values, chunk.features, chunk.starts.astype(np.int32)
                sums += members @ csr_array(vectors, shape=(len(rows), shape[1]))
        owners = np.repeat(np.arange(shape[0]), np.diff(sums.indptr))
        sums.data /= np.sqrt(np.bincount(owners, sums.data**2, shape[0]) + 1e-12).astype(np.float32)[owners]
        return strongest(sums.T.tocsr(), 0, _CENTROID_CELLS)


def _learn(chunk: Chunk, trained: tuple[Layer, Descent]) -> Array:
    layer, descent = trained
    return descent.learn(*chunk[:3], layer.classes[chunk.nodes], chunk.weights)


def tried_recipe(dataset: Dataset, layout: Layout, settings: Settings) -> Recipe:
    """The dataset's recipe, after a short trial on held-out rows: whether to favour early words, and to go gently."""
    recipe, layer = dataset.recipe, layout.layers[0]
    bucket = dataset.bucket(0)
    order = np.flatnonzero(bucket.rows["fold"] != 1)
    judges = [(held, np.flatnonzero(held.rows["fold"] == 1)[: 1 + 10_000 // len(dataset)]) for held in dataset.held]
    if sum(len(rows) for _, rows in judges) < _FEWEST_TO_JUDGE and not settings.quick:
        # With few labelled rows or none, some of the other examples judge in their place.
        judges, order = [(bucket, order[: len(order) // 12])], order[len(order) // 12 :]
    if (judged := sum(len(rows) for _, rows in judges)) < _FEWEST_TO_JUDGE:
        return recipe
    order = order[: _TRIAL_ROWS // (2 if recipe.lean else 1)]

    def right(trial: Recipe) -> int:
        descent = Descent(dataset.features, len(layer.columns), replace(trial, cells=16), settings.working_memory // 64)
        for chosen in in_chunks(np.tile(order, 1 if recipe.lean else 2), _CHUNK_ROWS):
            _learn(dataset.chunk(bucket, chosen, trial.place_weights), (layer, descent))
        chunks = (dataset.chunk(held, rows, trial.place_weights) for held, rows in judges)
        return sum(int((_learn(c._replace(weights=0 * c.weights), (layer, descent)) > 0).sum()) for c in chunks)

    trials = [replace(recipe, head_first=head_first) for head_first in (False, True)]
    flat, early = in_order(right, trials, settings.threads)
    is_noisy = recipe.noisy_rate and max(flat, early) < _NOISY * judged
    chosen = trials[early > flat + _CLEAR_GAIN * judged]
    return replace(chosen, rate=recipe.noisy_rate) if is_noisy else chosen
