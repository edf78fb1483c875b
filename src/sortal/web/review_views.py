"""A review as the JSON that its page draws."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

import numpy as np

from sortal.model.decisions import BY_LEARNING, BY_LLM, BY_PERSON, BY_RULE
from sortal.reviewing import Card, Review, checked_rows
from sortal.reviewing.bulk import HANDFUL, CardSet, CardSets
from sortal.web.review_cards import CardViews, Json, shortened
from sortal.web.review_history import History

_UPCOMING, _RECENT, _SETS = 5, 6, 30  # The most of each in the lists beside the card.


@dataclass(frozen=True)
class Tab:
    """What one browser tab wants to see. Each keeps its own skipped cards and sets."""

    card: int | None = None  # To show in place of the first in the queue.
    skipped: list[int] = field(default_factory=list)
    confident: bool = False  # Go on to the cards that need no look.
    in_bulk: bool = False  # Show a set of cards, and not one.
    card_set: int | None = None  # To show in place of the largest.
    skipped_sets: list[int] = field(default_factory=list)
    handful: int = 0  # How often the reviewer has asked for other cards of the set.
    language: Literal["en", "pt"] = "en"


class Views:
    """Everything that the page shows of one review."""

    def __init__(self, review: Review) -> None:
        self.review, self.sets, self.history = review, CardSets(review), History(review)
        self._card_view = CardViews(review)

    def about(self) -> Json:
        """What stays the same throughout a run."""
        review = self.review
        return {
            "file": review.state.name,
            "kind": review.table.kind,
            "rows": len(review.table.row_entries),
            "money": review.money_name,
            "model": review.codebook.model and review.codebook.model.name,
            "notes": review.notes(),
            "can_learn": review.can_learn,
            "can_rule": review.table.kind != "sample",
        }

    def screen(self, tab: Tab) -> Json:
        """The card or the set to decide, those after it, the progress and the latest decisions."""
        review, state, language = self.review, self.review.state, tab.language
        with review.locked():
            sets = self.sets.waiting()
            shown = self._sets(tab, sets.tolist()) if tab.in_bulk and tab.card is None else None
            return (shown or self._cards(tab)) | {
                "left": review.queue.left(tab.skipped, tab.confident)._asdict() | {"sets": len(sets)},
                "done": self._rows_done(),
                "decisions": len(state.decisions),
                "lesson": state.learnt_id,
                "merged": bool(state.merged_classes()),
                "left_out": checked_rows(state).left_out if review.table.kind == "sample" else 0,
                "recent": list(islice(self.history.search("", "", language), _RECENT)),
                "rules": [{"id": r.id, "keyword": r.keyword} | self.history.answer(r, language) for r in state.rules],
            }

    def _cards(self, tab: Tab) -> Json:
        cards = self.review.next_cards(_UPCOMING + 1, tab.skipped, tab.confident)
        if tab.card is not None:
            wanted = self.review.card(tab.card)
            cards = [wanted, *(card for card in cards if card.id != wanted.id)]
        upcoming = [_size(card) | {"text": shortened(card.text, 80)} for card in cards[1 : _UPCOMING + 1]]
        return {"card": self._card(cards[0], tab.language) if cards else None, "upcoming": upcoming}

    def _card(self, card: Card, language: str) -> Json:
        answer, sets = self.review.state.answer_of(card.id), self.sets.holding(card.id)
        return (
            self._card_view(card, language)
            | _size(card)
            | {"version": card.version, "answer": answer and self.history.answer(answer, language)}
            | {"set": self._summary(self.sets.get(sets[0]), language) if sets and not answer else None}
        )

    def _sets(self, tab: Tab, waiting: list[int]) -> Json | None:
        """The set to decide and those after it, or None if none is left."""
        numbers = [number for number in waiting if number not in tab.skipped_sets or number == tab.card_set]
        numbers.sort(key=lambda number: number != tab.card_set)
        sets = [self.sets.get(number) for number in numbers[: _SETS + 1]]
        if not sets:
            return None
        return {"set": self._set(sets[0], tab), "upcoming_sets": [self._summary(one, tab.language) for one in sets[1:]]}

    def _set(self, cards: CardSet, tab: Tab) -> Json:
        """A set with a random handful of its cards."""
        review, codebook, shuffled = self.review, self.review.codebook, self.sets.shuffled(cards)
        start = tab.handful % -(-len(shuffled) // HANDFUL) * HANDFUL
        handful = [
            self._card_view.text_of(card.id)
            | _size(card)
            | {"cells": list(self._card_view.other_cells.of(card.id).values())[:3], "suggestion": None}
            | ({"suggestion": codebook.describe(node, tab.language)} if cards.batch and node >= 0 else {})
            for card in map(review.card, shuffled[start : start + HANDFUL].tolist())
            for node in [codebook.proposed[card.id]]
        ]
        merged = self.sets.merged_entries(cards) if self.sets.can_merge(cards) else None
        return self._summary(cards, tab.language) | {
            "version": cards.version,
            "cards": len(shuffled),
            "handful": handful,
            "suggested_rows": int(review.table.rows[cards.entries] @ (codebook.proposed[cards.entries] >= 0)),
            "merged_rows": None if merged is None else int(review.table.rows[merged].sum()),
        }

    def _summary(self, cards: CardSet, language: str) -> Json:
        codebook = self.review.codebook
        return {
            "id": cards.id,
            "given": codebook.describe_code(cards.label, language),
            "suggested": codebook.describe(cards.suggested, language) if cards.suggested >= 0 else None,
            "batch": cards.batch,
            "rows": int(self.review.table.rows[cards.entries].sum()),
            "amount": self.review.queue.amount(cards.entries),
        }

    def _rows_done(self) -> dict[str, int]:
        state = self.review.state
        sources = np.where((sources := state.sources()) < 0, state.sources_in_file, sources)
        done = np.flatnonzero(sources >= 0)
        rows = np.bincount(sources[done], state.table.rows[done], BY_LEARNING + 1)
        names = {"person": BY_PERSON, "rule": BY_RULE, "llm": BY_LLM, "learnt": BY_LEARNING}
        return {name: int(rows[source]) for name, source in names.items()}


def _size(card: Card) -> Json:
    return {"id": card.id, "rows": card.rows, "amount": card.amount}
