"""Training from start to end: a scorer for each held-out fold, for calibration, and then one from all examples."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from sortal.core.compiled import Array
from sortal.core.settings import Settings
from sortal.errors import InputError
from sortal.scorers.sparse.corpus import Corpus, Examples
from sortal.scorers.sparse.dataset import Dataset
from sortal.scorers.sparse.hyperparameters import Hyperparameters, for_corpus
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.merging import build_scorer
from sortal.scorers.sparse.scorer import SparseScorer
from sortal.scorers.sparse.trainer import Trainer, position_decay_helps
from sortal.taxonomy import Taxonomy

HeldOut = Callable[[SparseScorer, pa.Array, Array, int], object]


def fit(
    batches: Iterable[Examples],
    rows: int,
    tree: Taxonomy,
    settings: Settings,
    folds: int = 1,
    held_out: HeldOut | None = None,
) -> SparseScorer:
    """Train on every example, of which there are about `rows`.

    `held_out` is called for each fold with a scorer trained without it, and the fold's texts, nodes and number.
    """
    corpus = Corpus(rows, folds, settings.seed, settings.working_memory)
    settings.progress.begin("Reading", rows)
    corpus.read(_counted(batches, settings), settings.threads)
    pa.default_memory_pool().release_unused()
    if not corpus.table.size or (corpus.real_rows and not corpus.real_length):
        raise InputError("There is nothing to learn from: no text has a letter or a digit. Check the text column.")
    parameters = for_corpus(corpus.length, corpus.real_rows / corpus.rows, settings.quick)
    parameters = replace(parameters, epochs=settings.epochs or parameters.epochs)
    layout = Layout(tree, parameters.large_corpus)
    with closing(Dataset(corpus, parameters, settings.working_memory, settings.threads)) as dataset:
        parameters = replace(parameters, position_decay=position_decay_helps(dataset, layout, settings))
        held = {fold: corpus.held_texts(fold) for fold in range(1, folds + 1)} if held_out else {}
        held = {fold: texts for fold, texts in held.items() if len(texts[1])}
        passes = len(held) + (0 if parameters.large_corpus and held else parameters.runs)
        settings.progress.begin("Training", corpus.rows * parameters.epochs * passes)
        for fold, texts in held.items():
            trainer = _trained(dataset, layout, replace(parameters, runs=1), settings, fold)
            assert held_out
            held_out(build_scorer(trainer, settings.threads, fold), *texts, fold)
            if parameters.large_corpus:  # Training again would double the time, so this model learns the fold too.
                trainer.train(dataset.held.__getitem__, partial(np.equal, fold))
                return build_scorer(trainer, settings.threads)
            del trainer
        return build_scorer(_trained(dataset, layout, parameters, settings, -1), settings.threads)


def _trained(
    dataset: Dataset, layout: Layout, parameters: Hyperparameters, settings: Settings, left_out: int
) -> Trainer:
    trainer = Trainer(dataset, layout, parameters, settings)
    trainer.train(dataset.bucket, partial(np.not_equal, left_out))
    return trainer


def _counted(batches: Iterable[Examples], settings: Settings) -> Iterable[Examples]:
    for batch in batches:
        yield batch
        settings.progress.advance(len(batch.nodes))
