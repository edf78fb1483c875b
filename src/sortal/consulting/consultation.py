"""A language model as a reviewer: in each round it describes some texts and chooses their codes, and Sortal learns."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from sortal.consulting.language_model import LanguageModel
from sortal.consulting.prompts import CHOOSE, CONFIDENCES, Questions
from sortal.consulting.protocol import Json, Question, digest, estimated_tokens
from sortal.consulting.selection import select
from sortal.consulting.shortlist import shortlists
from sortal.core import Array
from sortal.errors import InputError
from sortal.model import Classifier
from sortal.reviewing import Card, Reply, Review, Reviewer

Selector = Callable[[Review, int, Array], list[Card]]

_ESTIMATED_FROM = 40  # Texts whose questions are measured, to estimate the tokens of all.
_log = logging.getLogger("sortal")


class Consultation:
    """The store lists the texts that were chosen for this language model, so one budget spans any number of runs."""

    def __init__(self, review: Review, llm: LanguageModel) -> None:
        if review.table.kind == "sample":
            raise InputError("A sample measures the codes, so only a person can check it. Use sortal review.")
        if not review.can_learn:
            raise InputError("Shortlists come from the model that coded the file. Name it with `model=`.")
        self._review, self._llm = review, llm
        self._questions = Questions(review.codebook.tree, review.codebook.names)
        self._list_key = digest(llm.name, "chosen texts")
        self._chosen: list[list[str | None]] = llm.store.get([self._list_key]).get(self._list_key, [])  # Text, label.
        self._has_learnt = False  # From the decisions as they stand.
        self.unanswered = 0  # Texts of this run without a usable answer.

    @property
    def model(self) -> Classifier:
        """The classifier, with what it has learnt so far."""
        return self._review.model or self._review.base_model

    @property
    def texts_asked(self) -> int:
        """The table's distinct texts that count against the budget."""
        return len(np.unique(self._review.table.text_keys[self._chosen_entries()]))

    def run(self, budget: int, rounds: int, selector: Selector = select) -> None:
        """Ask until the budget is spent, nothing is doubtful, or replies have to be waited for."""
        review, per_round = self._review, -(-budget // rounds)
        unfinished = self._unfinished(budget)
        self._announce(unfinished, budget)
        self._settle(unfinished)
        while not self._llm.waiting and (room := budget - self.texts_asked) > 0:
            self._learn()
            if not (cards := selector(review, min(room, per_round), self._skipped())):
                break
            self._chosen += [[card.text, card.label] for card in cards]
            self._llm.store.put({self._list_key: self._chosen})
            if not self._settle(cards) and not self._llm.waiting:
                break
        self._learn(recode=True)

    def _chosen_entries(self) -> Array:
        texts, labels = (pa.array([line[place] for line in self._chosen], pa.string()) for place in (0, 1))
        entries = self._review.table.find(texts, labels)
        return entries[entries >= 0]

    def _skipped(self) -> Array:
        """Entries that were chosen before, that have no words, or on which a person undid a model's answer."""
        with self._review.locked():
            unwanted = self._review.state.rejected_llm_answers() | (self._review.table.text_keys == 0)
        return np.union1d(np.flatnonzero(unwanted), self._chosen_entries())

    def _unfinished(self, budget: int) -> list[Card]:
        """The cards that an earlier run chose and that are still open, as far as the budget goes."""
        review, entries = self._review, self._chosen_entries()
        keys = review.table.text_keys[entries]
        entries = entries[np.isin(keys, np.array(list(dict.fromkeys(keys.tolist()))[:budget], keys.dtype))]
        with review.locked():
            entries = entries[review.state.is_open(entries) & ~review.state.rejected_llm_answers()[entries]]
            # In a file that has grown, another text may head the card. The one that was paid for is kept.
            cards = [review.card(entry)._replace(text=review.table.texts[entry].as_py()) for entry in entries.tolist()]
        return list({card.id: card for card in cards}.values())

    def _announce(self, unfinished: list[Card], budget: int) -> None:
        """Say how much may be sent, and where, before anything is."""
        room = max(budget - self.texts_asked, 0)
        cards = unfinished + (self._review.next_cards(room, self._skipped()) if room else [])
        if not cards:
            return
        most = min(len(unfinished) + room, self._review.queue.left(confident=True).cards)
        some = cards[:: -(-len(cards) // _ESTIMATED_FROM)]
        tokens = estimated_tokens(self._questions.describe, [self._questions.to_describe(card.text) for card in some])
        tokens += estimated_tokens(CHOOSE, self._to_choose(some, [{"name": card.text[:60]} for card in some]))
        _log.warning(
            f"Asking {self._llm.name} about {len(cards):,} texts ({most:,} at most), through "
            f"{self._llm.destination}: about {round(tokens * len(cards) / len(some), -2):,.0f} tokens. It is sent the "
            f"column {', '.join(map(repr, self._review.table.text_columns))} and names from the taxonomy."
        )

    def _settle(self, cards: list[Card]) -> int:
        """Have the cards described, have their codes chosen, and record that. Gives the number of answers."""
        if not cards:
            return 0
        self._learn()
        found = self._llm.ask(self._questions.describe, [self._questions.to_describe(card.text) for card in cards])
        described = [card for card, description in zip(cards, found, strict=True) if description]
        descriptions = list(filter(None, found))
        choices = self._llm.ask(CHOOSE, self._to_choose(described, descriptions)) if described else []
        answered = [(c, d, choice) for c, d, choice in zip(described, descriptions, choices, strict=True) if choice]
        nodes = self._review.codebook.nodes_of([choice["code"] for *_, choice in answered]).tolist()
        replies = [reply for answer, node in zip(answered, nodes, strict=True) if (reply := self._reply(*answer, node))]
        self.unanswered += len(cards) - len(answered)
        if self._review.decide_all(replies, Reviewer(self._llm.name, "llm")):
            self._has_learnt = False
        return len(answered)

    def _to_choose(self, cards: Sequence[Card], descriptions: Sequence[Json]) -> list[Question]:
        codebook, entries = self._review.codebook, np.array([card.id for card in cards])
        # Outside an audit, a column of labels is not Sortal's to use, and must not shape what is sent.
        labels = [card.label if self._review.table.kind == "audit" else None for card in cards]
        in_file = np.column_stack([codebook.proposed[entries], [self._given(card) for card in cards]])
        lists = shortlists(self.model, codebook.level, [card.text for card in cards], descriptions, in_file)
        return [
            self._questions.to_choose(card.text, label, description["name"], nodes)
            for card, label, description, nodes in zip(cards, labels, descriptions, lists, strict=True)
        ]

    def _given(self, card: Card) -> int:
        """The node of an audited card's label, or -1."""
        table = self._review.table
        return int(self._review.codebook.row_given[table.first_rows[card.id]]) if table.kind == "audit" else -1

    def _reply(self, card: Card, description: Json, choice: Json, node: int) -> Reply | None:
        """The decision to record, if any. In an audit, neither a guess nor a broad class replaces a label."""
        codebook, word = self._review.codebook, choice.get("confidence", "medium")
        if node < 0 and choice["code"] is not None:  # The answer was kept from another edition of the taxonomy.
            return None
        if self._review.table.kind == "audit" and (
            word == "low" or (node not in (-1, self._given(card)) and codebook.statuses(node) == "coarse")
        ):
            return None
        return Reply(card, node if node >= 0 else None, CONFIDENCES[word], description["name"] or None)

    def _learn(self, recode: bool = False) -> None:
        """Learn from every reviewer's decisions, and from the plain names that came with a language model's."""
        if self._has_learnt and not recode:
            return
        review, self._has_learnt = self._review, True
        with review.locked():
            decisions = list({d.id: d for d, _ in review.state.current_texts() if d.choice.code}.values())
        nodes = review.codebook.nodes_of([decision.choice.code for decision in decisions])
        if decisions := [decision for decision, node in zip(decisions, nodes, strict=True) if node >= 0]:
            names = [(d.note, str(d.choice.code)) for d in decisions if d.note and not d.by_person]
            review.learn(names, recode)
