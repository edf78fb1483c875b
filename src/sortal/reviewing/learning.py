"""Teaching a copy of the model the decisions so far, and scoring the open entries again with it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings
from sortal.model import Classifier, Labelled
from sortal.model.classifier import Answers, slices
from sortal.model.continuing import continued
from sortal.model.reasons import reason_cells
from sortal.model.statuses import COARSE, STATUSES, rounded_confidence
from sortal.model.training import Material, train_model
from sortal.reviewing.codebook import Codebook
from sortal.reviewing.records import Decision
from sortal.reviewing.table import ReviewTable, as_mask
from sortal.tables import with_columns
from sortal.tables.own_outputs import quietly

_TEXTS_PER_CARD = 3  # Or a card of a thousand near-equal texts would count as a thousand examples.
_TEXTS_PER_BULK = 200
_EPOCHS = 8  # Decisions are few, so more passes than usual cost little, and clear a few more cards.
_LLM_EPOCHS = 2  # Some of a language model's answers are wrong, and further passes would learn those by heart.
_AUDIT_ENTRIES = 50_000  # The most that a model for an audit is trained on.
_SUREST = 0.9999  # Confidence 1 is kept for what a person has decided.


class Lesson(NamedTuple):
    """The result of one round of learning."""

    model: Classifier
    doubts: Array  # For every entry.
    answers: pa.Table  # Those that take the place of the file's.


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
    return train_model(Material(_labelled(rows) if len(rows) else None, taxonomy=codebook.tree), Settings())


def taught(base: Classifier, examples: list[dict[str, str]]) -> Classifier:
    """`base`, after learning the examples as `train(base=)` does."""
    by_llm = sum(example["decided"] == "llm" for example in examples)
    epochs = _LLM_EPOCHS if 2 * by_llm > len(examples) else _EPOCHS
    return continued(base, Material(_labelled(examples), taxonomy=base.taxonomy), Settings(epochs=epochs))


def sure_answers(
    base: Classifier,
    model: Classifier,
    table: ReviewTable,
    codebook: Codebook,
    entries: Array,
    sure: float,
    decided: Array,
) -> Lesson:
    """Ask the new model about some entries, and keep the answers of which it has become sure.

    `decided` is the node that a reviewer gave to each entry of the table, or -1.
    """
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
    return Lesson(model, doubts, _answer_table(model, table, codebook, entries, after, answered))


def changed_answers(model: Classifier, table: ReviewTable, codebook: Codebook, entries: Array, sure: float) -> Lesson:
    """Code some entries of an output of `classify` again, and keep the answers that differ or have become sure.

    Entries that the file owes to a rule or to a person's correction are left alone.
    """
    fixed = (
        (table.confidences >= 1)
        | table.is_in("sortal_status", "rule")
        | as_mask(table.column("sortal_rule").is_valid())
    )
    entries = entries[~fixed[entries]]
    found = model.answers(table.texts.take(entries), codebook.level, _threshold_of(table, model.min_confidence))
    doubts = table.doubts.copy()
    doubts[entries] = np.maximum(1 - found.confidences, np.where(found.statuses == COARSE, 0.5, 0))
    differs = (found.codes != codebook.coded[entries]) | (found.guesses != codebook.proposed[entries])
    changed = differs | ((doubts[entries] <= 1 - sure) & (table.doubts[entries] > 1 - sure))
    answers, kept = _answer_table(model, table, codebook, entries, found, changed), entries[changed]
    more = {"guess": _taken(codebook.tree.codes, found.guesses[changed]), "file_doubt": pa.array(table.doubts[kept])}
    return Lesson(model, doubts, with_columns(answers, more))


def _threshold_of(table: ReviewTable, default: float) -> float:
    """The `min_confidence` with which the file was coded: the default, unless its rows show another."""
    has_code, confidences = as_mask(table.coded.is_valid()), np.nan_to_num(table.confidences)
    lowest = float(confidences[has_code].min(initial=1))
    withheld = (confidences >= default) & table.is_in("sortal_status", "unsure")
    return lowest if lowest < default or withheld.any() else default


def _answer_table(
    model: Classifier, table: ReviewTable, codebook: Codebook, entries: Array, found: Answers, chosen: Array
) -> pa.Table:
    """The chosen ones of the entries' answers, as the columns of `classify` would give them."""
    entries, found, tree = entries[chosen], Answers(*(values[chosen] for values in found)), codebook.tree
    shown = np.where(found.codes >= 0, found.codes, found.guesses)
    answers = {
        "text": table.texts.take(entries),
        "given": table.labels.take(entries),
        "code": _taken(tree.codes, found.codes),
        "name": _taken(codebook.names, shown),
        "level": pa.array(tree.levels[shown], mask=shown < 0),
        "status": pa.array(STATUSES).take(found.statuses),
        "confidence": rounded_confidence(found.confidences.astype(np.float64).clip(max=_SUREST)),
    }
    if words := deciding_words(model, table, entries, shown):
        answers["words"] = pa.array(words, pa.string())
    return pa.table(answers)


def _labelled(rows: pa.Table | list[dict[str, str]]) -> Labelled:
    with quietly():  # The reader would tell the user which columns it took of a table that they never saw.
        return Labelled(rows)


def _taken(values: pa.Array, nodes: Array) -> pa.Array:
    return values.take(pa.array(nodes, mask=nodes < 0))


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
    parts = zip(slices(table.texts.take(entries)), slices(pa.array(nodes)), strict=True)
    return [cell or "" for texts, some in parts for cell in reason_cells(model, texts, some.to_numpy()).to_pylist()]
