"""One card, as the JSON that the page draws."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import Array, folding_table
from sortal.core.tokeniser import spellings
from sortal.model.reasons import Reason, reasons
from sortal.reviewing import Card, Review
from sortal.reviewing.context import OtherCells, SimilarTexts
from sortal.reviewing.reasons import translated

_SUGGESTIONS, _TEXTS, _SIMILAR = 4, 50, 5  # The most of each on a card.
_FAINT = 0.001  # A runner-up with less confidence is not shown.
_WORDED = re.compile(r"(\w+) \(([-+]\d+\.\d)\)")  # A word in `sortal_words`, with its weight.
Json = dict[str, Any]
Suggestions = dict[int, float | None]  # Nodes in order, each with its confidence if that is known.


class CardViews:
    """Call it while the review is locked."""

    def __init__(self, review: Review) -> None:
        self._review, self._table, self._codebook = review, review.table, review.codebook
        self._similar, self.other_cells = SimilarTexts(review.table), OtherCells(review.table)

    def __call__(self, card: Card, language: str) -> Json:
        """The text with its deciding words, the given label, the suggestions, and what else helps to judge it."""
        table, codebook, text, shown = self._table, self._codebook, card.text[:4000], card.entries[:_TEXTS]
        results, suggested = table.results(card.id), self._suggestions(card.id)
        audited = results if table.kind == "audit" else {}
        return {
            "pieces": marked(text, self._deciding_words(card.id, text, next(iter(suggested), -1))),
            "texts": [self.text_of(entry) for entry in shown],
            "text_count": len(card.entries),
            "cells": [(name, shortened(cell, 120)) for name, cell in self.other_cells.of(card.id).items()],
            "given": self._given(card, language),
            "suggestions": [
                codebook.describe(node, language)
                | {"confidence": p, "broader": str(codebook.statuses(node)) == "coarse"}
                for node, p in suggested.items()
            ],
            "similar": self._similar_rows(card, language),
            "wrong": float(table.doubts[card.id]) if "sortal_wrong" in audited else None,
            "reason": translated(audited.get("sortal_reason", ""), language),
        }

    def text_of(self, entry: int, letters: int = 300) -> Json:
        return {"text": shortened(self._table.texts[entry].as_py(), letters), "rows": int(self._table.rows[entry])}

    def _suggestions(self, entry: int) -> Suggestions:
        """The file's answers lead, until the model has learnt something that the file could not know.

        All the confidences come from one source, the file or the model, since two would not add up.
        """
        review, is_audit = self._review, self._table.kind == "audit"
        in_file, by_model = self._in_file(entry), self._by_model(entry)
        if is_audit:  # The given label has its own place on the card.
            by_model.pop(int(self._codebook.row_given[self._table.first_rows[entry]]), None)
        same_answer = list(by_model)[:1] == list(in_file)[:1]
        if not is_audit and by_model and (review.model is not self._codebook.model or not in_file):
            chosen = by_model | {node: None for node in in_file if node not in by_model}
        elif not is_audit and same_answer:
            chosen = {node: p if self._is_above(node, entry) else None for node, p in in_file.items()} | by_model
        else:
            chosen = in_file | {node: None for node in by_model if node not in in_file}
        return dict(list(chosen.items())[:_SUGGESTIONS])

    def _is_above(self, node: int, entry: int) -> bool:
        """Whether a node is the ancestor to which `classify` backed off. Its confidence includes its children's."""
        return bool(node == self._codebook.coded[entry] != self._codebook.proposed[entry])

    def _by_model(self, entry: int) -> Suggestions:
        if (model := self._review.model) is None:
            return {}
        nodes, confidences = model.ranked(self._table.texts.slice(entry, 1), self._codebook.level, _SUGGESTIONS)
        ranked = enumerate(zip(nodes[0].tolist(), confidences[0].tolist(), strict=True))
        return {node: p for place, (node, p) in ranked if node >= 0 and (not place or p >= _FAINT)}

    def _in_file(self, entry: int) -> Suggestions:
        state, table, codebook = self._review.state, self._table, self._codebook
        if state.learnt is not None and state.learnt_places[entry] >= 0:
            (learnt,) = state.learnt.slice(state.learnt_places[entry], 1).to_pylist()
            found = [(int(codebook.nodes_of([learnt["code"]])[0]), learnt["confidence"])]
        else:
            proposed, coded, results = int(codebook.proposed[entry]), int(codebook.coded[entry]), table.results(entry)
            is_known = not (np.isnan(table.confidences[entry]) or table.row_decided[table.first_rows[entry]])
            confidence = float(table.confidences[entry]) if is_known else None
            found = [(proposed, confidence)] if coded in (-1, proposed) else [(proposed, None), (coded, confidence)]
            for place in range(2, _SUGGESTIONS + 1) if table.answered_by != "audit" else ():
                written = results.get(f"sortal_confidence_{place}", "").replace(",", ".")
                if re.fullmatch(r"[01](\.\d+)?", written) and float(written) >= _FAINT:
                    found.append((int(codebook.nodes_of([results.get(f"sortal_code_{place}")])[0]), float(written)))
        return {node: confidence for node, confidence in found if node >= 0}

    def _deciding_words(self, entry: int, text: str, node: int) -> list[Reason]:
        """For the first suggestion: from the model, or else from the file if it explains that very node."""
        model, table, codebook = self._review.model, self._table, self._codebook
        if node < 0:
            return []
        if model:
            return reasons(model, pa.array([text], pa.large_string()), np.array([node]))[0]
        corrected = table.row_decided[table.first_rows[entry]] and codebook.coded[entry] != node
        explains = table.answered_by != "audit" and node == codebook.proposed[entry] and not corrected
        written = table.results(entry).get("sortal_words", "") if explains else ""
        return [Reason(word, float(weight)) for word, weight in _WORDED.findall(written)]

    def _given(self, card: Card, language: str) -> Json | None:
        """The commonest label of the card's rows. In an audit they all have it, though the taxonomy may not."""
        table, codebook = self._table, self._codebook
        if table.kind == "audit":
            return codebook.describe_code(card.label, language) | {"rows": card.rows} if card.label else None
        if table.label_column is None:
            return None
        on_card = np.zeros(len(table), bool)
        on_card[card.entries] = True
        nodes = codebook.row_given[on_card[table.row_entries]]
        counts = np.bincount(nodes[nodes >= 0])
        return codebook.describe(int(counts.argmax()), language) | {"rows": int(counts.max())} if len(counts) else None

    def _similar_rows(self, card: Card, language: str) -> list[Json]:
        """Each with its code as things stand, and whether a reviewer chose that or the file doubts it."""
        review = self._review
        entries: Array = self._similar.nearest(card.entries, 10 * _SIMILAR)
        nodes, is_open = review.current_nodes(entries), review.state.is_open(entries)
        return [
            self.text_of(entries[place], 140)
            | {"label": self._codebook.describe(nodes[place], language), "decided": not is_open[place]}
            | {"doubtful": bool(is_open[place] and review.queue.doubtful[entries[place]])}
            for place in np.flatnonzero(nodes >= 0)[:_SIMILAR]
        ]


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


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
