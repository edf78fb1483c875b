"""Past decisions, as the JSON that the page lists and searches."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from sortal.core import Array
from sortal.reviewing import Decision, Review
from sortal.reviewing.records import BulkAction, KeywordRule
from sortal.tables import fold
from sortal.web.review_cards import Json, shortened

Who = Literal["", "person", "bulk", "llm"]  # Empty for anyone.


class History:
    """Call it while the review is locked."""

    def __init__(self, review: Review) -> None:
        self._review, self._state = review, review.state
        self._searchable: dict[tuple[int, str], tuple[list[str], str]] = {}

    def search(self, query: str, who: Who, language: str) -> Iterator[Json]:
        """The decisions in force, newest first, that have every word of the query in a text, code, name or note.

        A bulk action is one record. A query also finds the single texts in it, so that each can be changed.
        """
        words, listed = fold(query).split(), set()
        for decision in reversed(self._state.decisions.values()):
            if who not in ("", decision.decided):
                continue
            texts, about = self._folded(decision, language) if words else (decision.texts, "")
            wanted = [word for word in words if word not in about]
            if not wanted and decision.bulk is not None:
                if decision.bulk not in listed:
                    listed.add(decision.bulk)
                    yield self.bulk_action(self._state.bulk_actions[decision.bulk], language)
            elif not wanted:
                yield from self._found(decision, None, language)
            elif places := [place for place, text in enumerate(texts) if all(word in text for word in wanted)]:
                yield from self._found(decision, places, language)

    def decision(self, decision: Decision, language: str, entries: Array | None = None) -> Json:
        """A decision, with the card on which it can be changed. `entries` are the part of it to show."""
        part, entries = entries is not None, self._entries_held([decision]) if entries is None else entries
        text = self._review.table.texts[entries[0]].as_py() if len(entries) else decision.texts[0]
        record = {"kind": "decision", "id": decision.id, "text": shortened(text, 120), "part": part}
        card = int(entries[0]) if len(entries) else None
        return record | self._size(entries) | self.answer(decision, language) | {"card": card}

    def bulk_action(self, action: BulkAction, language: str) -> Json:
        decisions = [decision for decision in self._state.decisions.values() if decision.bulk == action.id]
        describe, summary = self._review.codebook.describe_code, action.summary
        record = {"kind": "bulk", "id": action.id, "decided": "bulk", "reviewer": action.reviewer, "time": action.time}
        record |= {"verb": summary.verb, "batch": summary.batch, "given": describe(summary.given, language)}
        return record | describe(summary.code, language, summary.name) | self._size(self._entries_held(decisions))

    def answer(self, answer: Decision | KeywordRule, language: str) -> Json:
        """The code that a decision or a rule gives, and who gave it when."""
        how = {"decided": answer.decided, "note": answer.note} if isinstance(answer, Decision) else {"decided": "rule"}
        code = self._review.codebook.describe_code(answer.choice.code, language, answer.choice.name)
        return code | how | {"reviewer": answer.reviewer, "time": answer.time}

    def _found(self, decision: Decision, places: list[int] | None, language: str) -> Iterator[Json]:
        """The records for a decision, of which some texts matched or, with None, the whole."""
        named = self._state.entries_named([decision])
        if (named >= 0).any() and decision.id not in self._state.decision_ids[named[named >= 0]]:
            return  # Later decisions have replaced it.
        if decision.decided != "bulk" or places is None:
            yield self.decision(decision, language)
            return
        for entry in named[places]:
            if entry >= 0 and self._state.decision_ids[entry] == decision.id:
                yield self.decision(decision, language, np.array([entry]))

    def _entries_held(self, decisions: list[Decision]) -> Array:
        entries = self._state.entries_named(decisions)
        held = (entries >= 0) & np.isin(self._state.decision_ids[entries], [decision.id for decision in decisions])
        return np.array(list(dict.fromkeys(entries[held].tolist())), np.int64)

    def _size(self, entries: Array) -> Json:
        return {"rows": int(self._review.table.rows[entries].sum()), "amount": self._review.queue.amount(entries)}

    def _folded(self, decision: Decision, language: str) -> tuple[list[str], str]:
        """A decision's texts, and all else that it can be found by, without case or accents."""
        if (key := (decision.id, language)) not in self._searchable:
            code, name = decision.choice.code, decision.choice.name
            shown = self._review.codebook.describe_code(code, language, name)["name"]
            about = " ".join(filter(None, [code, name, shown, decision.given, decision.reviewer, decision.note]))
            self._searchable[key] = list(map(fold, decision.texts)), fold(about)
        return self._searchable[key]
