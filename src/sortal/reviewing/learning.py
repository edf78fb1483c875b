"""Teaching a copy of the model the decisions so far, and scoring the open entries again with it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings
from sortal.model import Classifier, Labelled
from sortal.model.adapting import adapted
from sortal.model.reasons import reasons, worded
from sortal.model.statuses import rounded_confidence
from sortal.model.training import Material, train_model
from sortal.reviewing.codebook import Codebook
from sortal.reviewing.records import Decision, now
from sortal.reviewing.table import ReviewTable

_TEXTS_PER_CARD = 3  # Or a card of a thousand near-equal texts would count as a thousand examples.
_TEXTS_PER_BULK = 200
_EPOCHS = 8  # Decisions are few, so more passes than usual cost little, and clear a few more cards.
_AUDIT_ENTRIES = 50_000  # The most that a model for an audit is trained on.
_SUREST = 0.9999  # Confidence 1 is kept for what a person has decided.


class Lesson(NamedTuple):
    """The result of one round of learning."""

    model: Classifier
    doubts: Array  # For every entry.
    answers: pa.Table  # Those of which the model has become sure, so that they need no reviewer.


def examples_from(texts: Sequence[tuple[Decision, str]], codebook: Codebook) -> list[dict[str, str]]:
    """Lines to train on, as in a table of corrections: the first few texts of each decision that gave a code."""
    nodes, taken, lines = codebook.nodes_of([decision.choice.code for decision, _ in texts]), Counter[int](), []
    for (decision, text), node in zip(texts, nodes, strict=True):
        most = _TEXTS_PER_BULK if decision.decided == "bulk" else _TEXTS_PER_CARD
        if node >= 0 and text.strip() and taken[decision.id] < most:
            taken[decision.id] += 1
            lines.append({"text": text, "label": str(decision.choice.code), "decided": decision.decided})
    return lines


def model_of_audit(table: ReviewTable, codebook: Codebook) -> Classifier:
    """A model to start from where none was given, trained on the audited table itself.

    It learns the labels that the audit did not flag, and the repairs that it made.
    """
    nodes = np.where(table.is_in("sortal_verdict", "replace"), codebook.proposed, codebook.row_given[table.first_rows])
    # Entries stand in the order of their hashes, so the first are a random sample.
    entries = np.flatnonzero((nodes >= 0) & ~table.is_in("sortal_verdict", "suspect"))[:_AUDIT_ENTRIES]
    rows = pa.table({"text": table.texts.take(entries), "label": codebook.tree.codes.take(nodes[entries])})
    return train_model(Material(Labelled(rows) if len(rows) else None, taxonomy=codebook.tree), Settings())


def learn(
    base: Classifier,
    examples: list[dict[str, str]],
    table: ReviewTable,
    codebook: Codebook,
    entries: Array,
    sure: float,
    decided: Array,
) -> Lesson:
    """Adapt `base` to the examples, as `train(base=)` does, and ask the new model about some entries.

    `decided` is the node that a reviewer gave to each entry of the table, or -1.
    """
    model = adapted(base, Material(Labelled(examples), taxonomy=base.taxonomy), Settings(epochs=_EPOCHS))
    texts = table.texts.take(entries)
    after, before = model.answers(texts, codebook.level, 0), base.answers(texts, codebook.level, 0)
    nodes, confidences = after.guesses, after.confidences.astype(np.float64)
    # What the model was sure of already, it has not learnt here: it may have been trained on the very label in doubt.
    is_new = (before.guesses != nodes) | (before.confidences < sure)
    answered, doubts = (nodes >= 0) & (confidences >= sure) & is_new, table.doubts.copy()
    if table.kind == "audit":
        answered &= _has_precedent(table, codebook, entries, nodes, decided)
    else:
        doubts[entries] = np.where(confidences < sure, 1 - confidences, doubts[entries])
    entries, nodes, tree = entries[answered], nodes[answered], codebook.tree
    answers = {
        "text": table.texts.take(entries),
        "given": table.labels.take(entries),
        "code": tree.codes.take(nodes),
        "name": codebook.names.take(nodes),
        "level": tree.levels[nodes],
        "status": pa.array(codebook.statuses(nodes), pa.string()),
        "confidence": rounded_confidence(confidences[answered].clip(max=_SUREST)),
        "time": pa.repeat(now(), len(nodes)),
    }
    if words := deciding_words(model, table, entries, nodes):
        answers["words"] = pa.array(words, pa.string())
    return Lesson(model, doubts, pa.table(answers))


def _has_precedent(table: ReviewTable, codebook: Codebook, entries: Array, nodes: Array, decided: Array) -> Array:
    """Whether each answer keeps the label or takes the suggestion, as a reviewer did for the same pair of classes.

    The model has learnt from the audited labels, so its confidence alone is no evidence about them.
    """
    given, suggested = codebook.row_given[table.first_rows], codebook.proposed
    pairs = given.astype(np.int64) * (len(codebook.tree) + 1) + suggested
    precedented = np.zeros(len(entries), bool)
    for outcome in (given, suggested):
        precedented |= (nodes == outcome[entries]) & np.isin(
            pairs[entries], pairs[(decided == outcome) & (decided >= 0)]
        )
    return precedented


def deciding_words(model: Classifier | None, table: ReviewTable, entries: Array, nodes: Array) -> list[str]:
    """`sortal_words` for the new nodes of some entries, if the table has that column and there is a model."""
    if model is None or table.kind != "classify" or "sortal_words" not in table.headings or not len(entries):
        return []
    return [worded(found) for found in reasons(model, table.texts.take(entries), nodes)]
