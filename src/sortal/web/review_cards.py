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
from sortal.reviewing import Codebook, ReviewState

_SUGGESTIONS, _TEXTS, _LETTERS, _FAINT = 4, 50, 4000, 0.001
_WORDED = re.compile(r"(\w+) \(([-+]\d+\.\d)\)")
Scored = tuple[int, float | None]


def card_of(
    state: ReviewState, codebook: Codebook, model: Classifier | None, entries: Array, language: str | None
) -> dict[str, Any]:
    """The text with its deciding words, its other texts, the given label and the suggestions."""
    table, first = state.table, int(entries[0])
    text, results = table.texts[first].as_py()[:_LETTERS], table.results(first)
    suggested = _suggestions(state, codebook, model, first)
    shown = entries[:_TEXTS]
    return {
        "id": first,
        "pieces": marked(text, _reasons(model, text, suggested, results, codebook.proposed[first])),
        "texts": [
            {"text": other[:300], "rows": rows}
            for other, rows in zip(table.texts.take(shown).to_pylist(), table.rows[shown].tolist(), strict=True)
        ],
        "text_count": len(entries),
        "given": _given(state, codebook, entries, language),
        "suggestions": [
            codebook.describe(node, language) | {"confidence": p, "broader": str(codebook.statuses(node)) == "coarse"}
            for node, p in suggested
        ],
        "wrong": float(table.doubts[first]) if table.kind == "audit" and "sortal_wrong" in results else None,
        "reason": results.get("sortal_reason") if table.kind == "audit" else None,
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


def _suggestions(state: ReviewState, codebook: Codebook, model: Classifier | None, first: int) -> list[Scored]:
    """The file's own answer leads, until the model has learnt something that the file could not know."""
    ranked: list[Scored] = []
    if model:
        nodes, confidences = model.ranked(state.table.texts.slice(first, 1), codebook.level, _SUGGESTIONS)
        scored = zip(nodes[0].tolist(), confidences[0].tolist(), strict=True)
        ranked = [(node, p) for place, (node, p) in enumerate(scored) if not place or p >= _FAINT]
    own = list(_in_file(state, codebook, first))
    has_learnt = model is not codebook.model and state.table.kind != "audit"
    chosen: dict[int, float | None] = {}
    for node, confidence in [*ranked, *((node, None) for node, _ in own)] if has_learnt else [*own, *ranked]:
        if node >= 0 and chosen.get(node) is None:
            chosen[node] = confidence
    return list(chosen.items())[:_SUGGESTIONS]


def _in_file(state: ReviewState, codebook: Codebook, first: int) -> Iterator[Scored]:
    if state.learnt is not None and state.learnt_places[first] >= 0:
        (learnt,) = state.learnt.slice(state.learnt_places[first], 1).to_pylist()
        yield int(codebook.nodes_of([learnt["code"]])[0]), learnt["confidence"]
        return
    proposed, coded, confidence = (
        int(codebook.proposed[first]),
        int(codebook.coded[first]),
        state.table.confidences[first],
    )
    sureness = None if np.isnan(confidence) else float(confidence)
    yield from [(proposed, sureness)] if coded in (-1, proposed) else [(proposed, None), (coded, sureness)]
    results = state.table.results(first)
    for place in range(2, _SUGGESTIONS + 1):
        written = results.get(f"sortal_confidence_{place}", "").replace(",", ".")
        if re.fullmatch(r"[01](\.\d+)?", written) and float(written) >= _FAINT:
            yield int(codebook.nodes_of([results.get(f"sortal_code_{place}")])[0]), float(written)


def _reasons(
    model: Classifier | None, text: str, suggested: list[Scored], results: dict[str, str], proposed: int
) -> list[Reason]:
    if model and suggested:
        return reasons(model, pa.array([text], pa.large_string()), np.array([suggested[0][0]]))[0]
    written = results.get("sortal_words", "") if suggested and suggested[0][0] == proposed else ""
    return [Reason(word, float(weight)) for word, weight in _WORDED.findall(written)]


def _given(state: ReviewState, codebook: Codebook, entries: Array, language: str | None) -> dict[str, Any] | None:
    """The commonest label of the card's rows. In an audit they all have it, though the taxonomy may not."""
    table, first = state.table, entries[0]
    if table.kind == "audit":
        node, rows = codebook.row_given[table.first_rows[first]], table.rows[entries].sum()
        if node < 0:
            label = table.labels[first].as_py()
            return label and {"node": None, "code": label, "name": label, "path": [], "rows": int(rows)}
        return codebook.describe(node, language) | {"rows": int(rows)}
    if table.label_column is None:
        return None
    on_card = np.zeros(len(table), bool)
    on_card[entries] = True
    nodes = codebook.row_given[on_card[table.row_entries]]
    counts = np.bincount(nodes[nodes >= 0])
    return codebook.describe(int(counts.argmax()), language) | {"rows": int(counts.max())} if len(counts) else None
