"""Training from start to end: examples in, a scorer out, and on the way scorers that have not seen the held rows."""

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
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.merging import merged
from sortal.scorers.sparse.recipe import Recipe, recipe_for
from sortal.scorers.sparse.scorer import SparseScorer
from sortal.scorers.sparse.trainer import Trainer, tried_recipe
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
    recipe = recipe_for(corpus.length, corpus.real_rows / corpus.rows, settings.quick)
    recipe = replace(recipe, epochs=settings.epochs or recipe.epochs)
    layout = Layout(tree, recipe.lean)
    with closing(Dataset(corpus, recipe, settings.working_memory, settings.threads)) as dataset:
        recipe = tried_recipe(dataset, layout, settings)
        held = {fold: corpus.held_texts(fold) for fold in range(1, folds + 1)} if held_out else {}
        held = {fold: texts for fold, texts in held.items() if len(texts[1])}
        passes = len(held) + (0 if recipe.lean and held else recipe.runs)
        settings.progress.begin("Training", corpus.rows * recipe.epochs * passes)
        for fold, texts in held.items():
            trainer = _trained(dataset, layout, replace(recipe, runs=1), settings, fold)
            assert held_out
            held_out(merged(trainer, settings.threads, fold), *texts, fold)
            if recipe.lean:
                trainer.train(dataset.held.__getitem__, len(dataset), partial(np.equal, fold))
                return merged(trainer, settings.threads)
            del trainer
        return merged(_trained(dataset, layout, recipe, settings, -1), settings.threads)


def _trained(dataset: Dataset, layout: Layout, recipe: Recipe, settings: Settings, left_out: int) -> Trainer:
    trainer = Trainer(dataset, layout, recipe, settings)
    trainer.train(dataset.bucket, len(dataset), partial(np.not_equal, left_out))
    return trainer


def _counted(batches: Iterable[Examples], settings: Settings) -> Iterable[Examples]:
    for batch in batches:
        yield batch
        settings.progress.advance(len(batch.nodes))
