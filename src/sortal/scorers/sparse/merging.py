"""From trained layers to a scorer. A word's row is summed with those of its pieces, so scoring looks up words only."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from sortal.core.compiled import Array
from sortal.core.key_table import frozen
from sortal.core.ragged import take_lists
from sortal.core.threads import in_order
from sortal.core.tokeniser import NUMERIC, folding_table
from sortal.scorers.sparse.dataset import Dataset, in_chunks
from sortal.scorers.sparse.layout import Layer
from sortal.scorers.sparse.lexicon import RARITY_STEP, Lexicon
from sortal.scorers.sparse.scorer import SparseScorer
from sortal.scorers.sparse.spelling import Speller
from sortal.scorers.sparse.trainer import Trainer
from sortal.scorers.sparse.weights import Weights, packed, packed_squares, strongest

_TOKENS_AT_ONCE = 1 << 15
_MOST_SPELLINGS = 150_000


def merged(trainer: Trainer, threads: int | None, held_fold: int = 0) -> SparseScorer:
    """The scorer of what has been trained. With a fold: one just for that fold, without the words that only it has."""
    dataset, words = trainer.dataset, trainer.dataset.words.size
    counts, wanted = dataset.counts, _learnt(trainer)
    if held_fold:
        in_fold = _counts_in_fold(dataset, held_fold)
        counts = np.maximum(counts - in_fold[:words], 0)
        wanted[words + dataset.pieces :] &= in_fold[words + dataset.pieces :] > 0
        wanted[:words] = (counts > 0) & ((in_fold[:words] > 0) | (counts >= trainer.recipe.spelling_count))
    features = np.flatnonzero(wanted)
    split = int(np.searchsorted(features, words))
    blocks = [*in_chunks(features[:split], _TOKENS_AT_ONCE), *in_chunks(features[split:], _TOKENS_AT_ONCE)]
    lengths, cells = np.zeros(dataset.features, np.int32), []
    for block, rows in zip(blocks, in_order(partial(_rows, trainer), blocks, threads), strict=True):
        lengths[block] = rows[0]
        cells.append(rows[1])
    kept = lengths > 0
    kept[:words] = True
    weights = Weights.of(lengths[kept], cells, packed_squares(trainer.runs[0][0].squares[kept]))
    return SparseScorer(_lexicon(trainer, counts, kept[words:]), weights, trainer.layout)


def _learnt(trainer: Trainer) -> Array:
    wanted: Array = np.logical_or.reduce([descent.learnt() for run in trainer.runs for descent in run])
    for centroids in trainer.centroids.values():
        wanted |= np.diff(centroids.indptr) > 0
    wanted[: trainer.dataset.words.size] = True
    return wanted


def _counts_in_fold(dataset: Dataset, fold: int) -> Array:
    parts = [held.take(np.flatnonzero(held.rows["fold"] == fold)) for held in dataset.held]
    tokens = [p.words[p.words >= 0] for p in parts] + [dataset.words.size + p.links[p.links >= 0] for p in parts]
    return np.bincount(np.concatenate(tokens), minlength=dataset.features)


def _rows(trainer: Trainer, tokens: Array) -> tuple[Array, Array]:
    """The lengths and cells of the rows of some words, or of some other tokens."""
    from scipy.sparse import csr_array, hstack

    dataset, recipe = trainer.dataset, trainer.recipe
    if tokens[0] < dataset.words.size:
        starts, parts = take_lists(dataset.part_starts, dataset.parts, tokens)
        features, values = parts["feature"], parts["value"].copy()
    else:
        starts, features = np.arange(len(tokens) + 1), tokens
        values = dataset.other_values[tokens - dataset.words.size] * np.float32(RARITY_STEP)
    summing = csr_array((values, np.arange(len(values), dtype=np.int32), starts.astype(np.int32)))
    layers, most_cells = [], recipe.cells if recipe.lean else recipe.cells * 3 // 2
    for number, layer in enumerate(trainer.layout.layers):
        first, *others = ((summing * weight) @ rows for weight, rows in _sources(trainer, number, layer, features))
        layers.append(strongest(sum(others, first), recipe.faint, most_cells))
    rows = hstack(layers, format="csr") if len(layers) > 1 else layers[0]
    rows.indices = np.concatenate([layer.columns for layer in trainer.layout.layers]).astype(np.int32)[rows.indices]
    return np.diff(rows.indptr), packed(rows)


def _sources(trainer: Trainer, number: int, layer: Layer, features: Array) -> Iterator[tuple[float, Any]]:
    for run in trainer.runs:
        yield layer.weight / len(trainer.runs), run[number].matrix(features)
    if layer.name in trainer.centroids:
        yield layer.centroid_weight, trainer.centroids[layer.name][features]


def _lexicon(trainer: Trainer, counts: Array, kept: Array) -> Lexicon:
    dataset, recipe = trainer.dataset, trainer.recipe
    masses = np.add.reduceat(dataset.parts["value"] ** 2, dataset.part_starts[:-1])
    is_plain = dataset.vocabulary.shapes < NUMERIC
    rarest = masses[is_plain & (dataset.counts == dataset.counts[is_plain].min(initial=1 << 30))]
    spelt = np.flatnonzero(is_plain & (counts >= recipe.spelling_count))
    spelt = spelt[np.argsort(-counts[spelt], kind="stable")[:_MOST_SPELLINGS]]
    return Lexicon(
        recipe,
        folding_table(),
        dataset.words.renumbered(np.where(counts > 0, np.arange(len(counts), dtype=np.int32), -1), len(counts)),
        dataset.others.renumbered(np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1), int(kept.sum())),
        Speller.of(dataset.vocabulary, spelt),
        dataset.rarities,
        frozen(np.append(masses, np.median(rarest if len(rarest) else masses)).astype(np.float32)),
        dataset.stems,
    )
