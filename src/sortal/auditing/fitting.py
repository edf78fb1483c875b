"""Fitting an auditor to a sample: score every row out of fold, mend or drop the likely errors, and do it again."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.auditing.auditor import Auditor
from sortal.auditing.checking import Correction, Truths
from sortal.auditing.guards import Guards
from sortal.auditing.odds import Beliefs, Odds, boosted
from sortal.auditing.panel import Evidence, Panel
from sortal.auditing.rows import RowReader
from sortal.auditing.sample import Sample
from sortal.auditing.settled import Overrides
from sortal.core import Array, Settings, in_order
from sortal.scorers.sparse import Examples

BATCH_ROWS = 1 << 14
# The folds of each round, for up to so many examples.
_ROUNDS = ((3_000, (5, 8, 10, 12, 12)), (20_000, (5, 12)), (120_000, (3, 5)), (float("inf"), (2, 3)))
_SLIGHT_DOUBT, _FAR_APART = 0.1, 1.1  # The second is a sharpness.
_LARGE_TREE, _LARGE_TREE_COST = 2_000, 3


@dataclass(frozen=True)
class Knowledge:
    """What an audit has besides the table's rows."""

    read: RowReader
    overrides: Overrides
    examples: list[Examples] = field(default_factory=list)  # Node names and a catalogue.
    truths: Truths | None = None
    encoder: str | None = None


class Judged(NamedTuple):
    """The sample, with what the auditor makes of it."""

    sample: Sample
    evidence: Evidence
    beliefs: Beliefs


def fit_auditor(sample: Sample, knowledge: Knowledge, settings: Settings) -> tuple[Auditor, Judged]:
    """An auditor for the table that the sample, which is not empty, was drawn from."""
    tree, weights = knowledge.overrides.tree, sample.weights
    taught, is_settled = knowledge.overrides.nodes_to_learn(sample.texts, sample["node"])
    examples = len(sample) + sum(len(batch.nodes) for batch in knowledge.examples)
    examples *= _LARGE_TREE_COST if len(tree) > _LARGE_TREE else 1
    rounds, nodes = next(folds for most, folds in _ROUNDS if examples <= most), taught
    settings.progress.begin("Training", len(sample) * (sum(rounds) + len(rounds)))
    for number, folds in enumerate(rounds):
        panel = None  # The last round's models go before this one's come.
        panel = Panel.fit(sample, nodes, knowledge.examples, tree, folds, settings, knowledge.encoder)
        panel = replace(panel, is_mended=number > 0)
        odds, (_, evidence, beliefs) = _calibrated(panel, sample, knowledge, settings)
        guards = Guards.fit(evidence, weights, beliefs.wrong, odds)
        dropped = _dropped(beliefs, odds, number, len(rounds))
        mended = np.where(beliefs.sureness >= 0.5, beliefs.rivals, np.where(dropped, -1, taught))
        nodes = np.where(is_settled | guards.rare[evidence.given], taught, mended).astype(np.int32)
    assert panel
    odds = odds.wary(evidence, beliefs.wrong, weights * ~guards.fragile[evidence.given])
    beliefs = beliefs._replace(wrong=boosted(beliefs.wrong, odds.boost))
    correction = None
    if truths := knowledge.truths:
        checked = panel.evidence(truths.texts, truths.given, truths.slots)
        correction = Correction.fit(truths, checked, odds.beliefs(checked), tree)
        beliefs = correction(evidence, beliefs)
    wrong, weights = beliefs.wrong[: sample.evenly_drawn], weights[: sample.evenly_drawn]
    limits = _best_doubt(wrong, weights), float(np.average(wrong, weights=weights))
    auditor = Auditor(
        tree, knowledge.read, knowledge.overrides, panel, odds, guards, correction, *limits, settings.seed
    )
    return auditor, Judged(sample, evidence, beliefs)


def _dropped(beliefs: Beliefs, odds: Odds, number: int, rounds: int) -> Array:
    """The rows to leave out of the next round. One wrong row sways a small table's models, so slight doubt will do.

    Rows that an overlap may explain are left out of the last round alone, or their absence would confirm the doubt.
    """
    doubts = beliefs.wrong if odds.sharpness > _FAR_APART else beliefs.proven
    return ((doubts >= _SLIGHT_DOUBT) & (rounds > 2)) | ((beliefs.wrong >= 0.5) & (number == rounds - 2))


def _calibrated(panel: Panel, sample: Sample, knowledge: Knowledge, settings: Settings) -> tuple[Odds, Judged]:
    texts, slots, given = sample.texts, sample["slot"], sample["node"]
    parts = [slice(start, start + BATCH_ROWS) for start in range(0, len(sample), BATCH_ROWS)]

    def scored(part: slice) -> Evidence:
        return panel.evidence(texts[part], given[part], slots[part])

    def rescored(rows: Array, labels: Array) -> Evidence:
        return panel.evidence(texts.take(pa.array(rows)), labels, slots[rows])

    evidence = Evidence(*map(np.concatenate, zip(*in_order(scored, parts, settings.threads), strict=True)))
    tree = knowledge.overrides.tree
    odds = Odds.fit(evidence, sample.weights, sample.evenly_drawn, rescored, panel, tree, settings.seed)
    found = in_order(odds.beliefs, map(evidence.take, parts), settings.threads)
    beliefs = Beliefs(*map(np.concatenate, zip(*found, strict=True)))
    settings.progress.advance(len(sample))
    return odds, Judged(sample, evidence, beliefs)


def _best_doubt(wrong: Array, weights: Array) -> float:
    """The threshold with the best expected F1, which is half of that F1."""
    order = np.argsort(-wrong, kind="stable")
    found = np.cumsum((wrong * weights)[order])
    return float(np.clip((found / (np.cumsum(weights[order]) + found[-1])).max(), 0.3, 0.5))
