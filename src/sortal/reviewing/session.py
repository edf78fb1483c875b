"""A review in progress: everything that a reviewer, whether a person or a language model, can ask or do."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.errors import InputError
from sortal.model import Classifier
from sortal.model.decisions import BY_PERSON, NO_CODE, llm_confidence
from sortal.reviewing import learning
from sortal.reviewing.codebook import Codebook
from sortal.reviewing.queue import Card, CardQueue
from sortal.reviewing.records import BulkAction, BulkSummary, Decision, Reviewer, now
from sortal.reviewing.refusals import Conflict, Refusal
from sortal.reviewing.state import ReviewState
from sortal.tables.money import Money


class Reply(NamedTuple):
    """A reviewer's answer to a card."""

    card: Card
    node: int | None  # None if no code fits.
    confidence: float | None = None  # A language model's. A person's is always 1.
    note: str | None = None


class Review:
    """Safe to call from threads, and beside other processes. Each change is on the disk before its method returns.

    With `money`, the cards are in order of money and not of rows. A card whose confidence reaches `sure`
    needs no reviewer. To read `state` or `queue` directly, do so inside `locked`.
    """

    def __init__(self, state: ReviewState, codebook: Codebook, money: Money | None = None, sure: float = 0.9) -> None:
        self.state, self.table, self.codebook = state, state.table, codebook
        self.queue = CardQueue(state, money.read() if money else None, sure)
        self.money_name = money.name if money else None
        self._lessons: dict[int, learning.Lesson] = {}  # This run's last two, by their ids in the store.
        self._lock, self._depth = threading.RLock(), 0

    @contextmanager
    def locked(self, writes: bool = False) -> Iterator[None]:
        """One transaction, which begins by reading what other processes have stored. Calls inside it share it."""
        with self._lock:
            self._depth += 1
            try:
                if self._depth > 1:
                    yield
                    return
                with self.state.store.transaction(writes):
                    if self.state.refresh():
                        self._use_latest_lesson()
                    yield
            finally:
                self._depth -= 1

    def close(self) -> None:
        self.state.store.close()

    @property
    def model(self) -> Classifier | None:
        """The model that suggests: the one given or, once this run has learnt, its updated copy."""
        lesson = self._lessons.get(self.state.learnt_id)
        return lesson.model if lesson else self.codebook.model

    @property
    def can_learn(self) -> bool:
        return self.table.kind == "audit" or (self.table.kind == "classify" and self.codebook.model is not None)

    def notes(self) -> list[str]:
        """The codebook's notes, and "retired_codes" if some decisions name codes that its taxonomy lacks."""
        with self.locked():
            codes: list[str | None] = [d.choice.code for d, _ in self.state.current_texts() if d.choice.code]
        return self.codebook.notes + ["retired_codes"] * bool((self.codebook.nodes_of(codes) < 0).any())

    def current_nodes(self, entries: Array) -> Array:
        """The code of each entry as things stand, or -1. For an open entry of an audit, that is its given label."""
        codebook, table = self.codebook, self.table
        with self.locked():
            answered, codes = self.state.answered_codes(entries)
        nodes = codebook.row_given[table.first_rows[entries]] if table.kind == "audit" else codebook.coded[entries]
        return np.where(answered, codebook.tree.resolve(codes), nodes)

    def next_cards(self, most: int, skipped: Sequence[int] | Array = (), confident: bool = False) -> list[Card]:
        """The open cards with the most at stake, without the `skipped`. `confident` adds those that need no look."""
        with self.locked():
            self._check(skipped)
            return self.queue.upcoming(most, skipped, confident)

    def card(self, entry: int) -> Card:
        """The card that holds an entry, as it stands now."""
        with self.locked():
            self._check([entry])
            return self.queue.card(entry)

    def decide(self, reply: Reply, reviewer: Reviewer) -> Decision:
        """Store a reply. If the card has changed since it was shown, other than to the same code, raise `Conflict`."""
        if reviewer.kind == "llm" and self.table.kind == "sample":
            raise InputError("A sample measures the codes, so only a person can check it.")
        choice = self.codebook.choice(reply.node)
        with self.locked(writes=True):
            card = self.card(reply.card.id)
            earlier = self.state.answer_of(card.id)
            if card.version != reply.card.version:
                if isinstance(earlier, Decision) and earlier.by_person and earlier.choice.code == choice.code:
                    return earlier
                raise Conflict
            if reviewer.kind == "llm" and self.state.sources(card.entries)[0] == BY_PERSON:
                raise Conflict
            stated = np.array([np.nan if reply.confidence is None else reply.confidence])
            confidence = float(llm_confidence(stated)[0]) if reviewer.kind == "llm" else 1.0
            how = {"decided": reviewer.kind, "confidence": confidence, "note": reply.note}
            return self._add(card.entries, reply.node, reviewer=reviewer.name, time=now(), **how)

    def decide_all(self, replies: Sequence[Reply], reviewer: Reviewer) -> list[Decision]:
        """Store many replies in one transaction. Those whose cards someone else has changed are left out."""
        decisions = []
        with self.locked(writes=True):
            for reply in replies:
                try:
                    decisions.append(self.decide(reply, reviewer))
                except Conflict:
                    continue
        return decisions

    def decide_in_bulk(self, entries: Array, nodes: Array, reviewer: str, summary: BulkSummary) -> BulkAction:
        """Give each entry its node, or `NO_CODE`, as one action of a person's, which `undo_bulk` withdraws."""
        if self.table.kind == "sample":
            raise Refusal("not_in_sample")
        with self.locked(writes=True):
            action = self.state.store.add_bulk_action(summary, reviewer)
            self.state.bulk_actions[action.id], alike = action, defaultdict(list)
            for entry, node in zip(entries.tolist(), nodes.tolist(), strict=True):
                alike[self.table.given(entry), None if node == NO_CODE else node].append(entry)
            for (_, node), members in alike.items():
                self._add(np.array(members), node, decided="bulk", reviewer=reviewer, time=action.time, bulk=action.id)
            return action

    def undo(self, decision: int, reviewer: str) -> Array:
        """Withdraw a decision that has not been replaced. Gives the entries that it held."""
        state = self.state
        with self.locked(writes=True):
            if decision not in state.decisions:
                raise Conflict
            entries = state.entries_named([state.decisions[decision]])
            holders = state.decision_ids[entries[entries >= 0]]
            if len(holders) and decision not in holders:
                raise Conflict
            return self._withdraw([decision], reviewer)

    def undo_bulk(self, action: int, reviewer: str) -> Array:
        """Withdraw every decision of a bulk action. Later decisions on its rows stay. Gives the entries it held."""
        state = self.state
        with self.locked(writes=True):
            if action not in state.bulk_actions:
                raise Conflict
            state.store.undo("bulk_actions", action, reviewer)
            del state.bulk_actions[action]
            return self._withdraw([d.id for d in state.decisions.values() if d.bulk == action], reviewer)

    def split(self, entry: int) -> None:
        """Give each text of a card a card of its own, for this run."""
        with self.locked():
            self.queue.split(self.card(entry))

    def undo_split(self, entry: int) -> None:
        with self.locked():
            self.queue.rejoin(self.card(entry).id)

    def add_rule(self, keyword: str, node: int, reviewer: str) -> int:
        """Give a node to every row that has a word or phrase, unless a person decided the row. Gives the rule's id."""
        if self.table.kind == "sample":
            raise Refusal("not_in_sample")
        if not any(map(str.isalnum, keyword)):
            raise Refusal("needs_keyword")
        with self._changing_rules():
            return self.state.store.add_rule(
                keyword.strip(), self.codebook.choice(node)._replace(status="rule"), reviewer
            )

    def remove_rule(self, rule: int, reviewer: str) -> None:
        with self._changing_rules():
            self.state.store.undo("rules", rule, reviewer)

    def restore_rule(self, rule: int) -> None:
        with self._changing_rules():
            self.state.store.restore_rule(rule)

    def learn(self, more_examples: Sequence[tuple[str, str]] = (), recode: bool = False) -> int:
        """Teach `model` the decisions so far, and score the doubtful cards again. Gives an id for `undo_learning`.

        `more_examples` are further texts with their codes. Each round starts from the original model. Other threads
        can go on deciding meanwhile. Only sure answers replace the file's, unless `recode` has every open row of an
        output of `classify` coded again.
        """
        state, queue = self.state, self.queue
        if not self.can_learn:
            raise Refusal("not_in_sample") if self.table.kind == "sample" else Refusal("needs_model", "Give `model=`.")
        with self.locked():
            texts = state.current_texts()
            recode = recode and self.table.kind == "classify"
            entries = np.flatnonzero((queue.doubtful | (state.learnt_places >= 0) | recode) & state.is_open())
            decided, with_decision = np.full(len(self.table), -1), np.flatnonzero(state.decision_ids)
            decided[with_decision] = self.current_nodes(with_decision)
        examples = [{"text": text, "label": code, "decided": "llm"} for text, code in more_examples]
        if not (examples := examples + learning.examples_from(texts, self.codebook)):
            raise Refusal("nothing_to_learn")
        model, scope = learning.taught(self.base_model, examples), (self.table, self.codebook, entries, queue.sure)
        if recode:
            lesson = learning.changed_answers(model, *scope)
        else:
            lesson = learning.sure_answers(self.base_model, model, *scope, decided)
        time = max(
            (decision.time for decision, _ in texts), default=now()
        )  # So the same decisions give the same table.
        answers = lesson.answers.append_column("time", pa.repeat(time, len(lesson.answers)))
        with self.locked(writes=True):
            used = {decision.id for decision, _ in texts}
            if used - {decision.id for decision, _ in state.current_texts()}:
                raise Conflict
            number = state.store.add_learnt(answers, max([0, *used]))
            self._lessons = dict([*self._lessons.items()][-1:]) | {number: lesson}
            self._use_latest_lesson()
            return number

    def undo_learning(self, number: int) -> None:
        with self.locked(writes=True):
            self.state.store.remove_learnt(number)
            self._use_latest_lesson()

    @cached_property
    def base_model(self) -> Classifier:
        """The model that each round of learning starts from."""
        return self.codebook.model or learning.model_of_audit(self.table, self.codebook)

    def _add(self, entries: Array, node: int | None, **signed: Any) -> Decision:
        table, replaced = self.table, np.unique(self.state.decision_ids[entries])
        model = None if node is None else self.model
        words = learning.deciding_words(model, table, entries, np.full(len(entries), node or 0))
        texts, choice = table.texts.take(entries).to_pylist(), self.codebook.choice(node)
        overruled = [n for n in replaced.tolist() if n and self.state.decisions[n].choice.code != choice.code]
        decision = self.state.add(Decision(0, texts, table.given(entries[0]), choice, words=words, **signed), entries)
        self._after_change(entries, overruled)
        return decision

    def _withdraw(self, decisions: list[int], reviewer: str) -> Array:
        entries = self.state.withdraw(decisions, reviewer)
        self._after_change(entries, decisions)
        return entries

    def _after_change(self, entries: Array, withdrawn: list[int]) -> None:
        """What was learnt from a decision is withdrawn with it."""
        if withdrawn and self.state.store.remove_learnt_from(min(withdrawn)):
            self._use_latest_lesson()
        else:
            self.queue.recount(entries)

    def _use_latest_lesson(self) -> None:
        self.state.read_learnt()
        self._lessons = {number: kept for number, kept in self._lessons.items() if number <= self.state.learnt_id}
        lesson = self._lessons.get(self.state.learnt_id)
        self.queue.doubts = lesson.doubts if lesson else self.table.doubts
        self.queue.rank()

    @contextmanager
    def _changing_rules(self) -> Iterator[None]:
        with self.locked(writes=True):
            yield
            self.state.read_rules()
            self.queue.rank()

    def _check(self, entries: Sequence[int] | Array) -> None:
        if len(entries) and not 0 <= min(entries) <= max(entries) < len(self.table):
            raise Refusal("no_such_card")
