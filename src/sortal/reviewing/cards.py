"""One card, as the page shows it."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import Array, folding_table
from sortal.core.tokeniser import spellings
from sortal.model import Classifier
from sortal.model.reasons import Reason, reasons
from sortal.reviewing.guide import Guide
from sortal.reviewing.ledger import Ledger

_SUGGESTIONS, _WORDINGS, _LETTERS, _FAINT = 4, 50, 4000, 0.001
_WORDED = re.compile(r"(\w+) \(([-+]\d+\.\d)\)")
Scored = tuple[int, float | None]


def card_of(
    ledger: Ledger, guide: Guide, model: Classifier | None, members: Array, language: str | None
) -> dict[str, Any]:
    """The text with its deciding words, its other wordings, the given label and the suggestions."""
    items, lead = ledger.items, int(members[0])
    text, results = items.texts[lead].as_py()[:_LETTERS], items.results(lead)
    suggested = _suggestions(ledger, guide, model, lead)
    shown = members[:_WORDINGS]
    return {
        "id": lead,
        "pieces": marked(text, _reasons(model, text, suggested, results, guide.proposed[lead])),
        "wordings": [
            {"text": wording[:300], "rows": rows}
            for wording, rows in zip(items.texts.take(shown).to_pylist(), items.rows[shown].tolist(), strict=True)
        ],
        "wording_count": len(members),
        "given": _given(ledger, guide, members, language),
        "suggestions": [
            guide.describe(node, language) | {"confidence": p, "broader": str(guide.statuses(node)) == "coarse"}
            for node, p in suggested
        ],
        "wrong": float(items.doubts[lead]) if items.kind == "audit" and "sortal_wrong" in results else None,
        "reason": results.get("sortal_reason") if items.kind == "audit" else None,
    }


def marked(text: str, found: list[Reason]) -> list[tuple[str, float]]:
    """The text in pieces, each with the weight of its word, or 0."""
    weights, pieces, at = {word.casefold(): weight for word, weight in found}, [], 0
    passed = 0
    for word in spellings(text, folding_table()):
        start = text.index(word, passed)
        passed = start + len(word)
        if weight := weights.get(word.casefold()):
            pieces += [(text[at:start], 0.0), (word, weight)]
            at = passed
    return [piece for piece in [*pieces, (text[at:], 0.0)] if piece[0]]


def _suggestions(ledger: Ledger, guide: Guide, model: Classifier | None, lead: int) -> list[Scored]:
    """The file's own answer leads, until the model has learnt something that the file could not know."""
    ranked: list[Scored] = []
    if model:
        nodes, confidences = model.ranked(ledger.items.texts.slice(lead, 1), guide.level, _SUGGESTIONS)
        scored = zip(nodes[0].tolist(), confidences[0].tolist(), strict=True)
        ranked = [(node, p) for place, (node, p) in enumerate(scored) if not place or p >= _FAINT]
    own = list(_in_file(ledger, guide, lead))
    has_learnt = model is not guide.model and ledger.items.kind != "audit"
    chosen: dict[int, float | None] = {}
    for node, confidence in [*ranked, *((node, None) for node, _ in own)] if has_learnt else [*own, *ranked]:
        if node >= 0 and chosen.get(node) is None:
            chosen[node] = confidence
    return list(chosen.items())[:_SUGGESTIONS]


def _in_file(ledger: Ledger, guide: Guide, lead: int) -> Iterator[Scored]:
    if ledger.learnt is not None and ledger.taught[lead] >= 0:
        (learnt,) = ledger.learnt.slice(ledger.taught[lead], 1).to_pylist()
        yield int(guide.nodes_of([learnt["code"]])[0]), learnt["confidence"]
        return
    proposed, coded, confidence = int(guide.proposed[lead]), int(guide.coded[lead]), ledger.items.confidences[lead]
    sureness = None if np.isnan(confidence) else float(confidence)
    yield from [(proposed, sureness)] if coded in (-1, proposed) else [(proposed, None), (coded, sureness)]
    results = ledger.items.results(lead)
    for place in range(2, _SUGGESTIONS + 1):
        written = results.get(f"sortal_confidence_{place}", "").replace(",", ".")
        if re.fullmatch(r"[01](\.\d+)?", written) and float(written) >= _FAINT:
            yield int(guide.nodes_of([results.get(f"sortal_code_{place}")])[0]), float(written)


def _reasons(
    model: Classifier | None, text: str, suggested: list[Scored], results: dict[str, str], proposed: int
) -> list[Reason]:
    if model and suggested:
        return reasons(model, pa.array([text], pa.large_string()), np.array([suggested[0][0]]))[0]
    written = results.get("sortal_words", "") if suggested and suggested[0][0] == proposed else ""
    return [Reason(word, float(weight)) for word, weight in _WORDED.findall(written)]


def _given(ledger: Ledger, guide: Guide, members: Array, language: str | None) -> dict[str, Any] | None:
    """The commonest label of the card's rows. In an audit they all have it, though the taxonomy may not."""
    items, lead = ledger.items, members[0]
    if items.kind == "audit":
        node, rows = guide.row_given[items.first_rows[lead]], items.rows[members].sum()
        if node < 0:
            label = items.labels[lead].as_py()
            return label and {"node": None, "code": label, "name": label, "path": [], "rows": int(rows)}
        return guide.describe(node, language) | {"rows": int(rows)}
    if items.label is None:
        return None
    on_card = np.zeros(len(items), bool)
    on_card[members] = True
    nodes = guide.row_given[on_card[items.of_row]]
    counts = np.bincount(nodes[nodes >= 0])
    return guide.describe(int(counts.argmax()), language) | {"rows": int(counts.max())} if len(counts) else None
