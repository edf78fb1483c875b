"""Out-of-fold models: each row is scored by one that saw neither it nor its near duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.auditing.meaning import Meaning
from sortal.auditing.sample import Sample
from sortal.core import Array, Progress, Settings, in_order, kernel
from sortal.core.ragged import take_lists
from sortal.core.threads import thread_count
from sortal.scorers import Limits
from sortal.scorers.sparse import Examples, SparseScorer, fit
from sortal.scorers.sparse.dataset import in_chunks
from sortal.taxonomy import Taxonomy

WIDTH = 6  # The candidates kept for a row.
_SHARPNESS = 1.5
_SLICE, _BATCH = 2048, 1 << 15
_FAINTEST = -30.0
_MOST_WEIGHT = 1.5
_SIDE_BY_SIDE, _MOST_AT_ONCE = 200_000, 4  # With fewer entries, several folds are trained at once.


class Evidence(NamedTuple):
    """What the models say of some rows."""

    given: Array
    slots: Array
    folds: Array
    own: Array  # The log probability of the given node.
    nodes: Array  # Rows by WIDTH, likeliest first, padded with -1.
    logs: Array
    signals: Array  # The scorer's: the log of 1 + the best score, the share of words known, and 1 / words.
    meanings: (
        Array  # With an encoder, how far each of `nodes`, and last the given node, is from the nearest in meaning.
    )

    @property
    def top(self) -> Array:
        return self.nodes[:, 0]

    @property
    def best_score(self) -> Array:
        return np.expm1(self.signals[:, 0])

    @property
    def own_score(self) -> Array:
        """What the words say for the given node, whatever they say for others."""
        return self.best_score + self.own - self.logs[:, 0]  # type: ignore[no-any-return]

    def take(self, rows: Array | slice) -> "Evidence":
        return Evidence(*(column[rows] for column in self))


@dataclass(frozen=True)
class Panel:
    """A scorer for each fold, or None where the other folds have nothing to teach."""

    scorers: Sequence[SparseScorer | None]
    support: Array  # Folds by nodes: the weight of the examples that the fold's scorer had of the node.
    lifted: Array  # Each node, or its ancestor at the deepest level that labels reach.
    meaning: Meaning | None = None
    is_mended: bool = False  # The likely errors were mended or dropped before training.

    @classmethod
    def fit(
        cls,
        sample: Sample,
        nodes: Array,
        others: list[Examples],
        tree: Taxonomy,
        folds: int,
        settings: Settings,
        encoder: str | None = None,
    ) -> "Panel":
        """Train on the sample's entries with these nodes, leaving out those of node -1, and on the `others`."""
        lifted = np.append(tree.ancestors_at(tree.levels[sample["node"]].max(initial=1)), np.int32(-1))
        others = [batch._replace(nodes=lifted[batch.nodes]) for batch in others if len(batch.nodes)]
        own_folds, weights = sample["slot"] % folds, np.minimum(sample.weights, _MOST_WEIGHT)
        at_once = thread_count(settings.threads) if len(sample) < _SIDE_BY_SIDE else 1
        threads = 1 if at_once > 1 else settings.threads
        each = replace(settings, quick=True, progress=Progress(), threads=threads, memory=settings.memory // 2)

        def trained(fold: int) -> tuple[SparseScorer | None, Array]:
            parts = in_chunks(np.flatnonzero((own_folds != fold) & (nodes >= 0)), _BATCH)
            batches = [*(Examples(sample.texts.take(part), nodes[part], weights[part]) for part in parts), *others]
            support = np.zeros(len(tree) + 1, np.float32)
            for batch in batches:
                np.add.at(support, batch.nodes, batch.weight)
            scorer = fit(batches, sum(len(batch.nodes) for batch in batches), tree, each) if batches else None
            settings.progress.advance(len(sample))
            return scorer and replace(scorer, inverse_temperature=_SHARPNESS), support

        scorers, support = zip(*in_order(trained, range(folds), min(at_once, _MOST_AT_ONCE)), strict=True)
        meaning = Meaning.fit(encoder, sample.texts, nodes, own_folds, folds, len(tree)) if encoder else None
        return cls(scorers, np.stack(support), lifted, meaning)

    def evidence(self, texts: pa.Array, given: Array, slots: Array, limits: Limits | None = None) -> Evidence:
        count, folds = len(given), slots % len(self.scorers)
        own, signals = np.zeros(count, np.float32), np.zeros((count, 3), np.float32)
        nodes, chances = np.full((count, WIDTH), -1, np.int32), np.zeros((count, WIDTH), np.float32)
        meanings = np.zeros((count, WIDTH + 1 if self.meaning else 0), np.float32)
        for fold, scorer in enumerate(self.scorers):
            if scorer is None:
                continue
            for rows in in_chunks(np.flatnonzero(folds == fold), _SLICE):
                some, within = texts.take(rows), limits and Limits(*take_lists(limits.starts, limits.nodes, rows))
                found = scorer.candidates(some, WIDTH // 2, given[rows], within)
                own[rows], signals[rows] = found.wanted.sum(1), found.signals
                listed = found.starts, self.lifted[found.nodes], found.probabilities
                nodes[rows], chances[rows] = _likeliest(*listed, WIDTH)
                if self.meaning:
                    meanings[rows] = self.meaning.distances(some, fold, np.column_stack([nodes[rows], given[rows]]))
        unlisted = np.maximum(-np.expm1(signals[:, :1]), _FAINTEST)  # Such a class has a score of zero or less.
        logs = np.log(np.maximum(chances, np.exp(np.float32(_FAINTEST))))
        logs = np.where(nodes >= 0, logs, np.minimum(unlisted, logs[:, :1] * (nodes[:, :1] >= 0)))
        own = np.where(nodes[:, 0] >= 0, own.clip(_FAINTEST, 0), 0)
        return Evidence(given, slots, folds, own, nodes, logs, signals, meanings)


@kernel
def _likeliest(starts: Array, nodes: Array, chances: Array, width: int) -> tuple[Array, Array]:
    """Each row's likeliest nodes. A node that is listed several times in a run counts as one."""
    best, found = np.full((len(starts) - 1, width), -1, np.int32), np.zeros((len(starts) - 1, width), np.float32)
    for row in range(len(starts) - 1):
        chance = np.float32(0)
        for i in range(starts[row], starts[row + 1]):
            chance += chances[i]
            if i + 1 < starts[row + 1] and nodes[i + 1] == nodes[i]:
                continue
            k = width - 1
            if chance > found[row, k]:
                while k and found[row, k - 1] < chance:
                    best[row, k], found[row, k], k = best[row, k - 1], found[row, k - 1], k - 1
                best[row, k], found[row, k] = nodes[i], chance
            chance = np.float32(0)
    return best, found
