"""The learning curve: whether more labelled rows would help."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings, assign_folds, duplicate_keys, folding_table, held_keys, split_words
from sortal.errors import InputError
from sortal.evaluation.exclusion import EXCLUDE, is_true
from sortal.evaluation.summary import aligned
from sortal.model import Classifier, Labelled
from sortal.model.training import Material, fit_model, held_plan, training_examples
from sortal.scorers.sparse import Examples
from sortal.tables import codes_of
from sortal.taxonomy import Taxonomy

_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
_FEWEST_HELD, _FEWEST_TRAINED = 20, 40
_WORTHWHILE = 0.005  # The least gain in accuracy for which more labels are advised.


class LearningCurve(NamedTuple):
    """Accuracy on the same held-out rows, after training on more and more of the others. `print` shows it."""

    held: int
    rows: list[int]
    accuracies: list[list[float]]  # For each number of rows, at each level that the labels reach.
    gain: float  # Of the last doubling, at the deepest level; and half the width of its 95% interval.
    margin: float

    def __str__(self) -> str:
        headings = ["Labelled rows", *(f"Level {level + 1}" for level in range(len(self.accuracies[0]))), ""]
        rows = [
            [f"{rows:,}", *(f"{share:.1%}" for share in shares), ("#" * round(40 * shares[-1])).ljust(40)]
            for rows, shares in zip(self.rows, self.accuracies, strict=True)
        ]
        change = f"The last doubling changed accuracy by {100 * self.gain:+.1f} ± {100 * self.margin:.1f} points"
        title = f"Learning curve, on {self.held:,} held-out rows:"
        return "\n".join([title, *aligned([headings, *rows]), f"{change}: {self._advice()}"])

    def _advice(self) -> str:
        if self.gain > max(self.margin, _WORTHWHILE):
            return "more labels would help, and doubling them again should add somewhat less than that."
        if self.gain + self.margin > 3 * _WORTHWHILE:
            return "too few rows are held out to tell whether more labels would help."
        return "more labels of the same kind would add little. Look for wrong ones with `sortal audit`."


def learning_curve(material: Material, settings: Settings) -> LearningCurve:
    """Train on an eighth, a quarter, half and all of the rows not held out. Groups or near duplicates stay together."""
    if not material.rows or not material.rows.rows:
        raise InputError("`learning_curve=True` needs a file of labelled rows.")
    tree = material.tree()
    split = _Split(material.rows, tree, settings.seed)
    catalogue = material.catalogue.read(tree) if material.catalogue else None
    sizes, outcomes = [round(share * split.others) for share in _SHARES], []
    for size in sizes:
        examples = training_examples(split.trained(size), size, tree, catalogue, settings.seed)
        outcomes.append(split.outcomes(fit_model(*examples, tree, settings)))
    changes = outcomes[-1][-1].astype(np.float64) - outcomes[-2][-1]
    accuracies = [[float(right.mean()) for right in levels] for levels in outcomes]
    margin = 1.96 * float(changes.std()) / len(changes) ** 0.5
    return LearningCurve(len(split.truths), sizes, accuracies, float(changes.mean()), margin)


class _Split:
    """Labelled rows as those held out, which are kept in memory, and the others, which are read again when needed."""

    def __init__(self, table: Labelled, tree: Taxonomy, seed: int) -> None:
        self._table, self._tree, self._seed = table, tree, seed
        self._share = held_plan(table.rows, bool(table.group))[0]
        held, is_scored, self.others = [], _is_scored(table), 0
        for batch in table.examples(tree):
            is_held = self._is_held(batch)
            held.append(_taken(batch, np.flatnonzero(is_held & is_scored[: len(is_held)])))
            is_scored, self.others = is_scored[len(is_held) :], self.others + int((~is_held).sum())
        self.texts = pa.concat_arrays([batch.texts for batch in held])
        self.truths = np.concatenate([batch.nodes for batch in held])
        if len(self.truths) < _FEWEST_HELD or self.others < _FEWEST_TRAINED:
            raise InputError(
                f"{table.source.name} has too few distinct {'groups' if table.group else 'texts'} for a learning "
                "curve. With so few, more labels will help: leave out `learning_curve=True`."
            )

    def trained(self, size: int) -> Iterator[Examples]:
        """`size` random rows of those not held out. They include the rows of every smaller size."""
        ranks, start = np.random.default_rng(self._seed).permutation(np.arange(self.others, dtype=np.uint32)), 0
        for batch in self._table.examples(self._tree):
            rows = np.flatnonzero(~self._is_held(batch))
            if len(chosen := rows[ranks[start : start + len(rows)] < size]):
                yield _taken(batch, chosen)
            start += len(rows)

    def outcomes(self, classifier: Classifier) -> list[Array]:
        """At each level, whether the model is right on each held-out row that is labelled that deep."""
        tree, truths = self._tree, self.truths
        right = tree.contains(classifier.by_level(self.texts).nodes, truths[:, None])
        reached = np.where(tree.is_leaf[truths], tree.depth, tree.levels[truths])
        return [right[reached > level, level] for level in range(tree.levels[truths].max())]

    def _is_held(self, batch: Examples) -> Array:
        keys = held_keys(duplicate_keys(split_words(batch.texts, folding_table())), batch.groups)
        return assign_folds(keys, 1, self._seed, self._share) > 0


def _is_scored(table: Labelled) -> Array:
    """Which labelled rows `evaluate` would score. The others are only trained on."""
    if not (column := table.source.find(EXCLUDE)):
        return np.ones(table.rows, bool)
    batches = table.source.batches([table.label, column])
    marks = (batch.column(column).filter(codes_of(batch.column(table.label)).is_valid()) for batch in batches)
    return ~np.concatenate(list(map(is_true, marks)))


def _taken(batch: Examples, rows: Array) -> Examples:
    return Examples(batch.texts.take(rows), batch.nodes[rows])
