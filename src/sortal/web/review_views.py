"""A review as the JSON that its page draws."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from sortal.model.decisions import BY_LEARNING, BY_LLM, BY_PERSON, BY_RULE
from sortal.reviewing import Card, Decision, Review, checked_rows
from sortal.reviewing.records import KeywordRule
from sortal.web.review_cards import card_of

_UPCOMING, _RECENT, _LETTERS = 5, 6, 200
Json = dict[str, Any]


@dataclass(frozen=True)
class Tab:
    """What one browser tab wants to see. Each keeps its own skipped cards."""

    card: int | None = None  # To show in place of the first in the queue.
    skipped: list[int] = field(default_factory=list)
    confident: bool = False  # Go on to the cards that need no look.
    language: str = "en"


def about(review: Review) -> Json:
    """What stays the same throughout a run."""
    codebook, table = review.codebook, review.table
    return {
        "file": review.state.path.name,
        "kind": table.kind,
        "rows": len(table.row_entries),
        "model": codebook.model and codebook.model.name,
        "notes": review.notes(),
        "can_learn": review.can_learn,
        "can_rule": table.kind != "sample",
    }


def screen(review: Review, tab: Tab) -> Json:
    """The card to decide, those after it, the progress and the latest decisions."""
    state, table = review.state, review.table
    with review.locked():
        cards = review.next_cards(_UPCOMING + 1, tab.skipped, tab.confident)
        if tab.card is not None:
            wanted = review.card(tab.card)
            cards = [wanted, *(card for card in cards if card.id != wanted.id)]
        return {
            "card": _card(review, cards[0], tab.language) if cards else None,
            "upcoming": [_size(card) | {"text": card.text[:_LETTERS]} for card in cards[1 : _UPCOMING + 1]],
            "left": review.queue.left(tab.skipped, tab.confident)._asdict(),
            "done": _rows_done(review),
            "decisions": len(state.decisions),
            "left_out": checked_rows(state).left_out if table.kind == "sample" else 0,
            "recent": [decision_of(review, d) for d in islice(reversed(state.decisions.values()), _RECENT)],
            "rules": [{"id": rule.id, "keyword": rule.keyword, **_signed(rule)} for rule in state.rules],
        }


def decision_of(review: Review, decision: Decision) -> Json:
    """A decision, with the rows and the money that it holds."""
    with review.locked():
        entries = review.state.entries_named([decision])
        entries = np.unique(entries[(entries >= 0) & (review.state.decision_ids[entries] == decision.id)])
        size = {"rows": int(review.table.rows[entries].sum()), "amount": review.queue.amount(entries)}
    return {"id": decision.id, "text": decision.texts[0][:_LETTERS], **size, **_signed(decision)}


def _rows_done(review: Review) -> dict[str, int]:
    table, sources = review.table, review.state.sources()
    sources = np.where(sources < 0, review.state.sources_in_file, sources)
    rows = np.bincount(sources + 1, table.rows, BY_LEARNING + 2)[1:]
    names = {"person": BY_PERSON, "rule": BY_RULE, "llm": BY_LLM, "learnt": BY_LEARNING}
    return {name: int(rows[source]) for name, source in names.items()}


def _card(review: Review, card: Card, language: str) -> Json:
    answer = review.state.answer_of(card.id)
    shown = card_of(review.state, review.codebook, review.model, card.entries, language)
    return shown | _size(card) | {"version": card.version, "answer": answer and _signed(answer)}


def _size(card: Card) -> Json:
    return {"id": card.id, "rows": card.rows, "amount": card.amount}


def _signed(answer: Decision | KeywordRule) -> Json:
    decided = answer.decided if isinstance(answer, Decision) else "rule"
    return answer.choice._asdict() | {"decided": decided, "reviewer": answer.reviewer, "time": answer.time}
