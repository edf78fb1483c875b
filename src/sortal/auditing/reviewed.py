"""Reviewers' earlier decisions and keyword rules, which overrule the models' verdicts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.auditing.verdicts import Ground, Verdicts
from sortal.core import Array
from sortal.core.ragged import starts_of
from sortal.model import Rules
from sortal.model.decisions import BY_LLM, BY_PERSON, BY_RULE, NO_CODE, UNDECIDED, DecisionTable, overrides
from sortal.model.label_errors import SURE, Judgement, related
from sortal.scorers import Limits
from sortal.taxonomy import Taxonomy

_GROUNDS = {  # For the given label, for another, and for no code at all.
    BY_PERSON: (Ground.CONFIRMED, Ground.DECIDED, Ground.NO_CODE),
    BY_LLM: (Ground.LLM_CONFIRMED, Ground.LLM_DECIDED, Ground.LLM_NO_CODE),
}


class ReviewedRows(NamedTuple):
    """What decisions and rules make of each row of a batch."""

    by: Array  # `BY_PERSON`, `BY_RULE`, `BY_LLM` or -1.
    nodes: Array  # The node that they force, `NO_CODE` or `UNDECIDED`.
    confidences: Array
    is_barred: Array  # Whether a rule allows only nodes other than the given one.
    limits: Limits | None  # The subtrees that the rule allows, for the barred rows.

    def overrule(self, found: Verdicts, given: Array, judgement: Judgement) -> None:
        if (self.by < 0).all():
            return
        nodes, sure = self.nodes, self.confidences
        right = {"wrong": 1 - sure, "proven": np.zeros(len(sure))}
        wrong = {"wrong": sure, "proven": sure}
        limited, forced = self.is_barred & (given >= 0), (self.by == BY_RULE) & (nodes >= 0)
        found.set(limited, Ground.BARRED, suggestions=judgement.rivals, confidences=judgement.rival_shares, **wrong)
        found.set(limited & (judgement.rival_shares >= SURE), Ground.LIMITED)
        found.set(forced, Ground.BY_RULE, suggestions=given, confidences=sure, **right)
        found.set(forced & self.is_barred, Ground.FORCED, suggestions=nodes, **wrong)
        for by, (confirmed, changed, no_code) in _GROUNDS.items():
            coded = (self.by == by) & (nodes >= 0)
            found.set(coded, confirmed, suggestions=nodes, confidences=sure, **right)
            found.set(coded & (nodes != given), changed, **wrong)
            found.set((self.by == by) & (nodes == NO_CODE), no_code, suggestions=-1, **wrong)

    def to_learn(self, given: Array) -> tuple[Array, Array]:
        """Which rows are decided, and the node to train on for each, or -1."""
        by_rule = np.where(self.is_barred, self.nodes, given)
        return (self.nodes != UNDECIDED) | self.is_barred, np.where(self.by == BY_RULE, by_rule, self.nodes).clip(-1)


@dataclass(frozen=True)
class Reviewed:
    tree: Taxonomy
    decisions: DecisionTable | None = None
    rules: Rules | None = None

    def apply(self, texts: pa.Array, given: Array, labels: pa.Array | None = None) -> ReviewedRows:
        """`given` are the nodes of the rows' `labels`."""
        count = len(given)
        nodes, by_llm, confidences = np.full(count, UNDECIDED, np.int32), np.zeros(count, bool), np.ones(count)
        if not self.decisions and not self.rules:
            return ReviewedRows(np.full(count, -1), nodes, confidences, by_llm, None)
        if self.decisions:
            nodes, by_llm, confidences = self.decisions.apply(texts, given, labels)
        found = overrides(texts, nodes, self.rules, by_llm)
        lengths = np.diff(found.limits.starts)
        owners = np.repeat(np.arange(count), lengths)
        is_allowed = np.bincount(owners, related(self.tree, found.limits.nodes, given[owners]), count) > 0
        is_barred = (found.by == BY_RULE) & ~is_allowed
        limits = Limits(starts_of(lengths * is_barred), found.limits.nodes[is_barred[owners]])
        return ReviewedRows(found.by, found.nodes, np.where(found.by == BY_RULE, 1, confidences), is_barred, limits)
