"""Reviewers' decisions and keyword rules: which rows they apply to, and which of them wins.

A decision applies to the rows that its reviewer saw: those with the same text and the same given label. Texts are the
same if they differ only in case, accents and punctuation other than / + # %. `Decisions.find` is the one place that
matches decisions to rows. The review, `export`, `audit` and Spark all call it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, exact_keys, folding_table, split_words
from sortal.core.ragged import starts_of, take_lists
from sortal.core.tokeniser import BASE, with_signs
from sortal.errors import InputError
from sortal.model.labelled import Labelled, LabelMap
from sortal.model.rules import ALL_WORDS, Rules
from sortal.scorers import Limits
from sortal.tables import codes_of, numbers_of, texts_of
from sortal.tables.cells import whole
from sortal.taxonomy import Taxonomy

UNDECIDED, NO_CODE = -1, -2  # In place of a node: nobody decided the row; the decision was that no code fits.
# Who may overrule the model, strongest first. The last is a copy of the model that has learnt from the decisions.
BY_PERSON, BY_RULE, BY_LLM, BY_LEARNING = range(4)
NO_LABEL = "(none)"  # Written where an empty cell would mean something else, such as "whatever the label".
LLM_CONFIDENCE, MOST_LLM_CONFIDENCE = 0.9, 0.99  # Of a language model's decision: by default, and at most.
_SLICE = 1 << 14


def text_keys(texts: pa.Array | str, folding: Array | None = None) -> Array:
    """A hash of each text's words, in order, or 0 if it has none. The signs / + # % count, so "C++" is not "C"."""
    folding = with_signs(folding_table() if folding is None else folding, "/+#%")
    slices = (
        [texts] if isinstance(texts, str) else (texts[at : at + _SLICE] for at in range(0, len(texts) or 1, _SLICE))
    )
    return np.concatenate([exact_keys(split_words(some, folding, ALL_WORDS)) for some in slices])


def strongest(by_person: Array, by_rule: Array, by_llm: Array | bool = False, learnt: Array | bool = False) -> Array:
    """For each row, the first of `BY_PERSON`, `BY_RULE`, `BY_LLM` and `BY_LEARNING` that has an answer, or -1."""
    return np.select([by_person, by_rule, by_llm, learnt], [BY_PERSON, BY_RULE, BY_LLM, BY_LEARNING], -1)


class Decisions:
    """An index of decisions, oldest first. Each has a text key, a given label, and whether a person made it.

    A null given label stands for any label, and `NO_LABEL` for rows that have none.
    """

    def __init__(self, keys: Array, given: pa.Array, by_person: Array) -> None:
        self._labels = given.unique().drop_null()
        keys = keys * BASE + self._label_numbers(given)
        # Weakest first. The sort is stable, so of two equal decisions the later is the stronger.
        self._by_strength = np.lexsort((given.is_valid().to_numpy(zero_copy_only=False), by_person))
        self._keys, from_end = np.unique(keys[self._by_strength][::-1], return_index=True)
        self._strengths = len(keys) - 1 - from_end  # For each key, its strongest decision's index in `_by_strength`.

    def find(self, keys: Array, labels: pa.Array) -> Array:
        """For each row, given its text key and label, the number of the decision that applies, or -1.

        A person's decision beats a language model's; then one on the row's own label beats one on any label;
        then the later one wins.
        """
        if not len(self._keys):
            return np.full(len(keys), -1)
        own_label = self._strength(keys * BASE + self._label_numbers(labels.fill_null(NO_LABEL)))
        strengths = np.maximum(own_label, self._strength(keys * BASE))
        return np.where(strengths >= 0, self._by_strength[strengths], -1)

    def _label_numbers(self, labels: pa.Array) -> Array:
        """From 1 for the labels that decisions name, and 0 for any other."""
        places: Array = pc.index_in(labels, value_set=self._labels).fill_null(-1).to_numpy()
        return (places + 1).astype(np.uint64)

    def _strength(self, keys: Array) -> Array:
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._strengths[places], -1)


class Decided(NamedTuple):
    """What reviewers decided, for each row of a batch."""

    nodes: Array  # A node, `NO_CODE` or `UNDECIDED`.
    by_llm: Array
    confidences: Array  # 1 for a person's decision, and always less for a language model's.


@dataclass(frozen=True)
class DecisionTable:
    """The table that `export(corrections=)` writes, read against a taxonomy. It can be pickled.

    It needs the columns `text` and `label`. It may have `given`; `no_code`, which is filled where no code fits;
    `decided`, which is "llm" for a language model's line; and that line's `confidence`.
    """

    codes: pa.Array  # Of the taxonomy's nodes.
    index: Decisions
    texts: pa.Array
    lines: Decided  # What each line of the table decides, numbered as in `index`.

    @classmethod
    def read(cls, table: Labelled, tree: Taxonomy, label_map: LabelMap | None = None) -> "DecisionTable":
        """Lines with neither a label nor `no_code` are passed over, as are those with neither a text nor `given`."""
        source, resolve = table.source, table.resolver(tree)
        rows = source.read()

        def cells(name: str) -> pa.Array:
            return codes_of(rows[column]) if (column := source.find(name)) else pa.nulls(len(rows), pa.string())

        nodes = np.concatenate([resolve(batch) for batch in source.batches([table.label])])
        nodes[(nodes < 0) & cells("no_code").is_valid().to_numpy(zero_copy_only=False)] = NO_CODE
        by_llm = pc.equal(pc.utf8_lower(cells("decided")), "llm").fill_null(False).to_numpy(zero_copy_only=False)
        column = source.find("confidence") if by_llm.any() else None
        stated = numbers_of(source, column) if column else np.full(len(rows), np.nan)
        confidences = np.where(by_llm, llm_confidence(stated), 1.0)
        given = label_map(cells("given")) if label_map else cells("given")
        given = _as_codes(tree.codes, tree.resolve(given), given)
        texts = whole(texts_of(rows, table.text))
        keys = text_keys(texts)
        kept = np.flatnonzero((nodes != UNDECIDED) & ((keys != 0) | given.is_valid().to_numpy(zero_copy_only=False)))
        index = Decisions(keys[kept], given.take(kept), ~by_llm[kept])
        return cls(tree.codes, index, texts.take(kept), Decided(nodes[kept], by_llm[kept], confidences[kept]))

    def apply(self, texts: pa.Array, given: Array, labels: pa.Array | None = None) -> Decided:
        """The decision on each row. `given` is the node of each row's label. Where it is -1, `labels` is compared."""
        labels = pa.nulls(len(given), pa.string()) if labels is None else labels
        found = self.index.find(text_keys(texts), _as_codes(self.codes, given, labels))
        nodes, by_llm, confidences = self.lines
        return Decided(
            np.append(nodes, np.int32(UNDECIDED))[found],
            np.append(by_llm, False)[found],
            np.append(confidences, 0)[found],
        )


class Overrides(NamedTuple):
    """What decisions and rules make of each row of a batch, before the model scores it."""

    by: Array  # `BY_PERSON`, `BY_RULE`, `BY_LLM` or -1.
    nodes: Array  # The node that they force, `NO_CODE`, or `UNDECIDED`, as under a rule that only limits the choice.
    rules: Array  # The rule that fired, or -1.
    limits: Limits  # The subtrees to which the model's choice is limited.


def overrides(texts: pa.Array | str, decided: Array, rules: Rules | None, by_llm: Array | None = None) -> Overrides:
    """Combine the nodes that reviewers `decided` with keyword rules. A rule yields to a person, and beats an LLM."""
    fired = rules.match(texts) if rules else np.full(len(decided), -1, np.int32)
    by_llm = np.zeros(len(decided), bool) if by_llm is None else by_llm
    by = strongest((decided != UNDECIDED) & ~by_llm, fired >= 0, by_llm)
    ruled = by == BY_RULE
    fired, nodes = np.where(ruled, fired, np.int32(-1)), decided.astype(np.int32)
    lengths, allowed = (nodes >= 0).astype(np.int64), nodes[:0]
    if rules:
        starts, allowed = take_lists(rules.node_starts, rules.nodes, fired[ruled])
        nodes[ruled], lengths[ruled] = rules.forced[fired[ruled]], np.diff(starts)
    subtrees = np.repeat(nodes, lengths)
    subtrees[np.repeat(ruled, lengths)] = allowed
    return Overrides(by, nodes, fired, Limits(starts_of(lengths), subtrees))


def llm_confidence(stated: Array) -> Array:
    """The confidence of a language model's decisions, from what was stated for each, or NaN. It is never 1."""
    if ((stated < 0) | (stated > 1)).any():
        raise InputError("A decision's confidence is a probability from 0 to 1, such as 0.9.")
    return np.where(np.isnan(stated), LLM_CONFIDENCE, stated.clip(max=MOST_LLM_CONFIDENCE))


def _as_codes(codes: pa.Array, nodes: Array, labels: pa.Array) -> pa.Array:
    """Labels as the taxonomy spells them, so that 0401.10 and 040110 are one label. Others stay as they are."""
    return pc.coalesce(codes.take(pa.array(nodes, mask=nodes < 0)).cast(pa.string()), labels.cast(pa.string()))
