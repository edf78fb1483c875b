"""Leaving wrong labels out of training, by the judgement that the audit uses."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings, in_order
from sortal.model.background import background
from sortal.model.label_errors import SURE, Detector, Judgement, Sample, best_threshold, fit_detector
from sortal.model.label_errors.groups import group_column
from sortal.model.label_errors.sample import BYTES_PER_ENTRY
from sortal.model.labelled import Labelled
from sortal.scorers.sparse import Examples
from sortal.taxonomy import Taxonomy

_FEWEST_ROWS = 500
_MOST_WITHOUT_CATALOGUE = 100_000  # So many rows outvote their own stray errors, and judging them takes too long.
_MOST_SAMPLED = 300_000
_FOLDS = 3
_MOST_DOUBTED = 0.05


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

    @classmethod
    def fit(
        cls, rows: Labelled, tree: Taxonomy, catalogue: tuple[pa.Array, Array] | None, settings: Settings
    ) -> "Screen | None":
        """A screen for these rows, or None if they are too few or too many to be worth one."""
        if rows.rows < _FEWEST_ROWS or (catalogue is None and rows.rows > _MOST_WITHOUT_CATALOGUE):
            return None
        table = copy(rows)
        table.group = rows.group or group_column(rows, None)

        def entries(batch: Examples) -> Sample:
            return Sample.of(batch.texts, batch.nodes, batch.groups, settings.seed)

        room = min(settings.memory // BYTES_PER_ENTRY, _MOST_SAMPLED)
        sample = Sample.merged(in_order(entries, table.examples(tree), settings.threads), room, len(rows.labels))
        if not len(sample):
            return None
        others = background(tree, catalogue, 0, settings.seed)
        own_epochs = replace(settings, epochs=None)  # The user's are for the model, not for judging its labels.
        detector, _, judgement = fit_detector(sample, tree, others, own_epochs, rounds=[_FOLDS])
        even, weights = sample.unbiased, sample.weights[sample.unbiased]
        threshold = best_threshold(judgement.wrong[even], weights)
        mostly_sound = np.bincount(sample["node"], np.where(judgement.bad_batches < 0, 1, -1), len(tree)) >= 0
        doubted = _doubted(detector, judgement, sample["node"], threshold, mostly_sound)[even]
        can_calibrate = catalogue is None or bool(np.average(doubted, weights=weights) <= _MOST_DOUBTED)
        return cls(table, bool(rows.group), tree, detector, threshold, mostly_sound, can_calibrate, settings.threads)

    def trusted(self, held_share: float) -> Iterator[Examples]:
        """The rows to train on, in batches. They are held out by the user's own group, if any."""
        batches = self.table.examples(self.tree, held_share)
        for batch, left_out in in_order(self._filtered, batches, self.threads):
            self.distrusted += left_out
            yield batch if self.keeps_groups else batch._replace(groups=None)

    def _filtered(self, batch: Examples) -> tuple[Examples, int]:
        """The batch without the rows that are surely wrong or doubted, and how many those were."""
        found = self.detector.judge(batch.texts, batch.nodes, batch.groups)
        doubted = _doubted(self.detector, found, batch.nodes, self.threshold, self.mostly_sound)
        kept = np.flatnonzero((found.repairable < SURE) & ~doubted)
        groups = None if batch.groups is None else batch.groups[kept]
        trusted = batch._replace(texts=batch.texts.take(kept), nodes=batch.nodes[kept], groups=groups)
        return trusted, len(batch.nodes) - len(kept)


def _doubted(detector: Detector, found: Judgement, nodes: Array, threshold: float, mostly_sound: Array) -> Array:
    """The labels that are not surely wrong, but are flagged with a second witness.

    That is a catalogue that covers the label, or the rest of a bad batch. Without one, most flagged rows are merely
    hard, and a model learns most from those.
    """
    in_catalogue = detector.facts.in_catalogue[detector.classes.of_node[nodes]]
    has_witness = in_catalogue | ((found.bad_batches >= 0) & mostly_sound[nodes])
    is_flagged = (found.wrong >= threshold) & (found.repairable < SURE) & ~found.is_rare & ~found.is_undecidable
    return is_flagged & has_witness
