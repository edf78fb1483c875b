"""Learning from the decisions so far, and scoring the open cards again."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings
from sortal.model import Classifier, Labelled
from sortal.model.adapting import adapted
from sortal.model.training import Material
from sortal.reviewing.guide import Guide
from sortal.reviewing.items import Items
from sortal.reviewing.store import Decision, now

_TEXTS_PER_DECISION = 3  # A card of a thousand wordings is one lesson, not a thousand.
_EPOCHS = 8  # Decisions are few, so more passes than usual cost little, and clear a few more cards.


class Lesson(NamedTuple):
    model: Classifier
    doubts: Array  # For every wording.
    sure: pa.Table  # The answers that now need no person.


def examples_from(decisions: list[Decision], guide: Guide) -> dict[str, list[str]]:
    nodes = guide.nodes_of([decision.verdict.code for decision in decisions])
    usable = (decision for decision, node in zip(decisions, nodes, strict=True) if node >= 0)
    pairs = [(text, str(d.verdict.code)) for d in usable for text in d.texts[:_TEXTS_PER_DECISION] if text.strip()]
    return {"text": [text for text, _ in pairs], "label": [code for _, code in pairs]}


def learn(
    base: Classifier, examples: dict[str, list[str]], items: Items, guide: Guide, wordings: Array, sure: float
) -> Lesson:
    """Adapt the model, always from its original state, and ask it about some wordings."""
    model = adapted(base, Material(Labelled(examples), taxonomy=base.taxonomy), Settings(epochs=_EPOCHS))
    texts = items.texts.take(wordings)
    after, before = model.answers(texts, guide.level, 0), base.answers(texts, guide.level, 0)
    nodes, confidences = after.guesses, after.confidences.astype(np.float64)
    # What the model was sure of already, it has not learnt here: it may have been trained on the very label in doubt.
    is_news = (before.guesses != nodes) | (before.confidences < sure)
    settled, doubts = (nodes >= 0) & (confidences >= sure) & is_news, items.doubts.copy()
    if items.kind == "audit":
        settled &= (nodes == guide.proposed[wordings]) | (nodes == guide.row_given[items.first_rows[wordings]])
    else:
        doubts[wordings] = np.where(confidences < sure, 1 - confidences, doubts[wordings])
    wordings, nodes, tree = wordings[settled], nodes[settled], guide.tree
    answers = {
        "text": items.texts.take(wordings),
        "given": items.labels.take(wordings),
        "code": tree.codes.take(nodes),
        "name": guide.names.take(nodes),
        "level": tree.levels[nodes],
        "status": pa.array(guide.statuses(nodes), pa.string()),
        "confidence": np.floor(confidences[settled] * 10_000) / 10_000,
        "time": pa.repeat(now(), len(nodes)),
    }
    return Lesson(model, doubts, pa.table(answers))
