"""Merges the trained heads into the one weight matrix of a scorer.

Runs are averaged, centroids are added, and each feature's TF-IDF value is multiplied in. A word's row becomes the sum
of its own and its subwords' rows, so that scoring a known word takes one look-up.
"""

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
from sortal.scorers.sparse.layout import SoftmaxHead
from sortal.scorers.sparse.lexicon import IDF_STEP, Lexicon
from sortal.scorers.sparse.scorer import SparseScorer
from sortal.scorers.sparse.spelling import Speller
from sortal.scorers.sparse.trainer import Trainer
from sortal.scorers.sparse.weights import Weights, packed, pruned

_TOKENS_AT_ONCE = 1 << 15
_MOST_SPELLINGS = 150_000


def build_scorer(trainer: Trainer, threads: int | None, held_fold: int = 0) -> SparseScorer:
    """The scorer of what has been trained.

    With a held-out fold, the scorer is good for that fold's texts only. It leaves out context features that they lack,
    which saves time, and treats words that occur nowhere else as unknown, as they would be in new texts.
    """
    dataset, words = trainer.dataset, trainer.dataset.words.size
    counts, wanted = dataset.counts, _has_weights(trainer)
    if held_fold:
        in_fold = _counts_in_fold(dataset, held_fold)
        counts = np.maximum(counts - in_fold[:words], 0)
        wanted[words + dataset.subwords :] &= in_fold[words + dataset.subwords :] > 0
        wanted[:words] = (counts > 0) & ((in_fold[:words] > 0) | (counts >= trainer.parameters.min_count_to_suggest))
    features = np.flatnonzero(wanted)
    split = int(np.searchsorted(features, words))
    blocks = [*in_chunks(features[:split], _TOKENS_AT_ONCE), *in_chunks(features[split:], _TOKENS_AT_ONCE)]
    lengths, entries = np.zeros(dataset.features, np.int32), []
    for block, (block_lengths, block_entries) in zip(
        blocks, in_order(partial(_rows, trainer), blocks, threads), strict=True
    ):
        lengths[block] = block_lengths
        entries.append(block_entries)
    kept = lengths > 0
    kept[:words] = True
    weights = Weights.of(lengths[kept], entries, trainer.runs[0][0].adagrad_sums[kept])
    return SparseScorer(_lexicon(trainer, counts, kept[words:]), weights, trainer.layout)


def _has_weights(trainer: Trainer) -> Array:
    wanted: Array = np.logical_or.reduce([model.has_weights() for run in trainer.runs for model in run])
    for centroids in trainer.centroids.values():
        wanted |= np.diff(centroids.indptr) > 0
    wanted[: trainer.dataset.words.size] = True
    return wanted


def _counts_in_fold(dataset: Dataset, fold: int) -> Array:
    parts = [held.take(np.flatnonzero(held.rows["fold"] == fold)) for held in dataset.held]
    tokens = [p.words[p.words >= 0] for p in parts] + [dataset.words.size + p.context[p.context >= 0] for p in parts]
    return np.bincount(np.concatenate(tokens), minlength=dataset.features)


def _rows(trainer: Trainer, tokens: Array) -> tuple[Array, Array]:
    """The lengths and entries of the rows of some words, or of some derived features."""
    from scipy.sparse import csr_array, hstack

    dataset, parameters = trainer.dataset, trainer.parameters
    if tokens[0] < dataset.words.size:
        starts, parts = take_lists(dataset.part_starts, dataset.parts, tokens)
        features, values = parts["feature"], parts["value"].copy()
    else:
        starts, features = np.arange(len(tokens) + 1), tokens
        values = dataset.derived_values[tokens - dataset.words.size] * np.float32(IDF_STEP)
    summing = csr_array((values, np.arange(len(values), dtype=np.int32), starts.astype(np.int32)))
    heads = []
    for number, head in enumerate(trainer.layout.heads):
        first, *others = (
            (summing * weight) @ rows for weight, rows in _weighted_matrices(trainer, number, head, features)
        )
        most = head.limited(parameters).max_classes
        most += most // 2 if parameters.char_ngrams else 0  # A word then gathers the classes of many subwords.
        heads.append(pruned(sum(others, first), parameters.prune_below, most))
    rows = hstack(heads, format="csr") if len(heads) > 1 else heads[0]
    rows.indices = np.concatenate([head.columns for head in trainer.layout.heads]).astype(np.int32)[rows.indices]
    return np.diff(rows.indptr), packed(rows)


def _weighted_matrices(
    trainer: Trainer, number: int, head: SoftmaxHead, features: Array
) -> Iterator[tuple[float, Any]]:
    for run in trainer.runs:
        yield head.weight / len(trainer.runs), run[number].weights(features)
    if head.name in trainer.centroids:
        yield head.centroid_weight, trainer.centroids[head.name][features]


def _lexicon(trainer: Trainer, counts: Array, kept: Array) -> Lexicon:
    dataset, parameters = trainer.dataset, trainer.parameters
    squared_norms = np.add.reduceat(dataset.parts["value"] ** 2, dataset.part_starts[:-1])
    is_plain = dataset.vocabulary.shapes < NUMERIC
    # An unknown word is given the median norm of the rarest words.
    rarest = squared_norms[is_plain & (dataset.counts == dataset.counts[is_plain].min(initial=1 << 30))]
    spelt = np.flatnonzero(is_plain & (counts >= parameters.min_count_to_suggest))
    spelt = spelt[np.argsort(-counts[spelt], kind="stable")[:_MOST_SPELLINGS]]
    return Lexicon(
        parameters,
        folding_table(),
        dataset.words.renumbered(np.where(counts > 0, np.arange(len(counts), dtype=np.int32), -1), len(counts)),
        dataset.derived.renumbered(np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1), int(kept.sum())),
        Speller.of(dataset.vocabulary, spelt),
        dataset.idf,
        frozen(np.append(squared_norms, np.median(rarest if len(rarest) else squared_norms)).astype(np.float32)),
        dataset.stems,
    )
