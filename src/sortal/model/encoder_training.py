"""`train(encoder=)`: a dense scorer is trained on a sample of the rows, and weighed on the rows that were held out."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings, assign_folds, duplicate_keys, folding_table, held_keys, split_words
from sortal.model.classifier import Classifier
from sortal.model.encoding import fused_by_names, labelled_texts, with_default_weights, with_fused_scorer
from sortal.model.holdout import Holdout
from sortal.scorers.dense import Classes, Encoder, balanced_sample, fit_examples
from sortal.scorers.dense.fitting import MOST_EXAMPLES
from sortal.scorers.sparse import Examples

_ROWS = pa.schema({"text": pa.large_string(), "node": pa.int32(), "fold": pa.int8()})
_POOL_ROWS = 100_000  # The random rows among which the examples are balanced by class.
_MOST_HELD_OUT = 3_000
_CATALOGUE_EXAMPLES = 6_000  # Catalogue entries make the examples up to this many.


class EncoderTraining:
    """Call `sampled` on the labelled rows as the sparse scorer reads them, and then `finish`."""

    def __init__(self, encoder: str, rows: int, folds: int, settings: Settings) -> None:
        self._encoder, self._rows, self._folds, self._settings = Encoder.open(encoder), rows, folds, settings
        self._pool = [_ROWS.empty_table()]

    def sampled(self, batches: Iterable[Examples]) -> Iterator[Examples]:
        """The same batches. A random sample of their rows is kept, each with the fold in which it is held out."""
        random = np.random.default_rng(self._settings.seed)
        for batch in batches:
            keys = held_keys(duplicate_keys(split_words(batch.texts, folding_table())), batch.groups)
            folds = assign_folds(keys, self._folds, self._settings.seed, batch.held_share)
            rows = pa.table({"text": batch.texts.cast(pa.large_string()), "node": batch.nodes, "fold": folds})
            self._pool.append(rows.filter(random.random(len(rows)) * self._rows < _POOL_ROWS))
            yield batch

    def finish(self, classifier: Classifier, holdout: Holdout, catalogue: tuple[pa.Array, Array] | None) -> Classifier:
        """The model with the encoder, calibrated afresh; or without it, if it gains nothing on the held-out rows."""
        progress = self._settings.progress
        progress.begin("Encoding names")
        fused = fused_by_names(classifier, self._encoder, progress.advance)
        examples = self._examples(fused.dense.classes, catalogue)
        progress.begin("Encoding examples", len(examples))
        vectors = self._encoder.encode(examples["text"], progress.advance)
        nodes, folds = examples["node"].to_numpy(), examples["fold"].to_numpy()
        fused = replace(fused, dense=fit_examples(fused.dense, vectors, nodes))
        if not holdout.is_enough:
            return with_default_weights(classifier, fused)

        progress.begin("Weighing the encoder")
        before = holdout.first(_MOST_HELD_OUT)
        without_fold = {
            fold: fit_examples(fused.dense, vectors, np.where(folds == fold, -1, nodes))
            for fold in {batch.fold for batch in before.batches}
        }
        fused = fused.with_fitted_weights(
            (without_fold[b.fold], b.texts, b.nodes, b.candidates) for b in before.batches
        )
        after = before.rescored(
            lambda batch: replace(fused, dense=replace(without_fold[batch.fold], weights=fused.dense.weights)).fuse(
                batch.texts, batch.candidates
            )
        )
        summary: dict[str, float] = {"rows": before.rows, "trained_on": labelled_texts(classifier.info)}
        summary |= {"without": before.accuracies()[-1], "with": after.accuracies()[-1]}
        if _is_clear_gain(after.right().astype(int) - before.right(), fused.dense.classes.level):
            return with_fused_scorer(replace(classifier, curve=after.curve()), fused, summary)
        logging.getLogger("sortal").warning("The encoder gains nothing clear on held-out rows, so it is left out.")
        record = {"name": self._encoder.name, "used": False, "held_out": summary}
        return replace(classifier, info=classifier.info | {"encoder": record})

    def _examples(self, classes: Classes, catalogue: tuple[pa.Array, Array] | None) -> pa.Table:
        """Labelled rows first, since a catalogue is not worded as people type. Its entries are in no fold."""

        def balanced(table: pa.Table, most: int) -> pa.Table:
            return table.take(balanced_sample(table["text"], classes.of[table["node"].to_numpy()], most))

        rows = balanced(pa.concat_tables(self._pool), MOST_EXAMPLES)
        if catalogue is None:
            return rows
        entries = pa.table([*catalogue, np.zeros(len(catalogue[0]), np.int8)], rows.column_names).cast(rows.schema)
        return pa.concat_tables([rows, balanced(entries, max(_CATALOGUE_EXAMPLES - len(rows), 2 * len(classes)))])


def _is_clear_gain(changes: Array, level: int) -> bool:
    """Whether the gain at the dense scorer's level is over its standard error, and no level loses.

    `changes` is levels by rows: 1 for a row that became right, and -1 for one that became wrong.
    """
    own = changes[level - 1]
    return bool(own.sum() > np.sqrt(np.abs(own).sum()) and changes.sum(axis=1).min() >= 0)
