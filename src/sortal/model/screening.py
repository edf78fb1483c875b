"""Leaving wrong labels out of training, by the judgement that the audit uses."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings, exact_keys, folding_table, in_order, split_words
from sortal.model.background import catalogue_in
from sortal.model.label_errors import SURE, Detector, Judgement, Sample, best_threshold, fit_detector
from sortal.model.label_errors.groups import group_column
from sortal.model.label_errors.sample import BYTES_PER_ENTRY, ranks_within
from sortal.model.labelled import Labelled
from sortal.scorers.sparse import Examples
from sortal.taxonomy import Taxonomy

_FEWEST_ROWS = 500
# Without a catalogue, so many rows outvote their own stray errors, and judging them would only slow the training.
_MOST_WITHOUT_CATALOGUE, _MOST_WITHOUT_GROUPS = 100_000, 50_000
_MOST_SAMPLED = 300_000
_MANY_EXAMPLES = 50_000  # With more, lighter models judge as well: two folds, two epochs and half of a catalogue.
_MOST_DOUBTED = 0.05
_FEW_STRAY_ERRORS = 0.002  # Under this share they do no harm, and are often a convention that new rows follow too.


@dataclass
class Screen:
    """Gives the labelled rows that can be trusted, and counts those that it leaves out."""

    table: Labelled  # With the column of groups that the detector needs.
    keeps_groups: bool  # Whether the user named that column.
    tree: Taxonomy
    detector: Detector
    threshold: float
    # By node: whether most rows with that label lie outside bad batches. If the text cannot reveal a label, all its
    # batches look bad, and training must not lose the class.
    mostly_sound: Array
    # False if a catalogue puts many labels in doubt. Many of the others are then wrong or arguable too, and a
    # model calibrated on them would doubt its right answers.
    can_calibrate: bool
    threads: int | None
    distrusted: int = 0
    _to_hold_out: list[Examples] = field(default_factory=list)  # Distrusted rows that may be held out.

    @classmethod
    def fit(cls, rows: Labelled, tree: Taxonomy, background: list[Examples], settings: Settings) -> "Screen | None":
        """A screen for these rows, or None if they are too few, too many or too clean to be worth one."""
        catalogue = catalogue_in(background)
        if rows.rows < _FEWEST_ROWS or (not len(catalogue.nodes) and rows.rows > _MOST_WITHOUT_CATALOGUE):
            return None
        table = copy(rows)
        table.group = rows.group or group_column(rows, None)
        if not table.group and not len(catalogue.nodes) and rows.rows > _MOST_WITHOUT_GROUPS:
            return None

        def entries(batch: Examples) -> Sample:
            return Sample.of(batch.texts, batch.nodes, batch.groups, settings.seed)

        room = min(settings.memory // BYTES_PER_ENTRY, _MOST_SAMPLED)
        sample = Sample.merged(in_order(entries, table.examples(tree), settings.threads), room, len(rows.labels))
        if not len(sample):
            return None
        folds, epochs = (2, 2) if len(sample) + len(catalogue.nodes) > _MANY_EXAMPLES else (3, None)
        if len(catalogue.nodes) > _MANY_EXAMPLES:
            half = _taken(catalogue, ranks_within(catalogue.nodes) % 2 == 0)
            background = [half if batch is catalogue else batch for batch in background]
        own_epochs = replace(settings, epochs=epochs)  # The user's are for the model, not for judging its labels.
        detector, _, judgement = fit_detector(sample, tree, background, own_epochs, rounds=[folds])
        even, weights = sample.unbiased, sample.weights[sample.unbiased]
        threshold = best_threshold(judgement.wrong[even], weights)
        mostly_sound = np.bincount(sample["node"], np.where(judgement.bad_batches < 0, 1, -1), len(tree)) >= 0
        doubted = _doubted(detector, judgement, sample["node"], threshold, mostly_sound)[even]
        if not doubted.any() and np.average(judgement.repairable[even] >= SURE, weights=weights) < _FEW_STRAY_ERRORS:
            return None
        can_calibrate = not len(catalogue.nodes) or bool(np.average(doubted, weights=weights) <= _MOST_DOUBTED)
        return cls(table, bool(rows.group), tree, detector, threshold, mostly_sound, can_calibrate, settings.threads)

    def trusted(self, held_share: float) -> Iterator[Examples]:
        """The rows to train on, in batches. They are held out by the user's own group, if any."""
        batches = self.table.examples(self.tree, held_share)
        for trusted, distrusted in in_order(self._split, batches, self.threads):
            self.distrusted += len(distrusted.nodes)
            if held_share:
                self._to_hold_out.append(distrusted._replace(weight=0.0))
            yield trusted

    def weightless(self) -> Iterator[Examples]:
        """After `trusted`, the other rows with no weight. They teach nothing, but count in the held-out accuracy."""
        yield from (batch for batch in self._to_hold_out if len(batch.nodes))

    def is_trusted(self, texts: pa.Array, nodes: Array) -> Array:
        """For held-out rows: whether no row with that text and label was distrusted."""
        distrusted = [_keys(batch.texts, batch.nodes) for batch in self._to_hold_out]
        return ~np.isin(_keys(texts, nodes), np.concatenate([np.empty(0, np.uint64), *distrusted]))

    def _split(self, batch: Examples) -> tuple[Examples, Examples]:
        """The batch's trusted rows, and those that are surely wrong or doubted."""
        found = self.detector.judge(batch.texts, batch.nodes, batch.groups)
        doubted = _doubted(self.detector, found, batch.nodes, self.threshold, self.mostly_sound)
        is_kept = (found.repairable < SURE) & ~doubted
        batch = batch if self.keeps_groups else batch._replace(groups=None)
        return _taken(batch, is_kept), _taken(batch, ~is_kept)


def _taken(batch: Examples, mask: Array) -> Examples:
    groups = None if batch.groups is None else batch.groups[mask]
    return batch._replace(texts=batch.texts.filter(pa.array(mask)), nodes=batch.nodes[mask], groups=groups)


def _keys(texts: pa.Array, nodes: Array) -> Array:
    return exact_keys(split_words(texts, folding_table())) + nodes.astype(np.uint64)


def _doubted(detector: Detector, found: Judgement, nodes: Array, threshold: float, mostly_sound: Array) -> Array:
    """The labels that are not surely wrong, but are flagged with a second witness.

    That is a catalogue that covers the label, or the rest of a bad batch. Without one, most flagged rows are merely
    hard, and a model learns most from those.
    """
    in_catalogue = detector.facts.in_catalogue[detector.classes.of_node[nodes]]
    has_witness = in_catalogue | ((found.bad_batches >= 0) & mostly_sound[nodes])
    is_flagged = (found.wrong >= threshold) & (found.repairable < SURE) & ~found.is_rare & ~found.is_undecidable
    return is_flagged & has_witness
