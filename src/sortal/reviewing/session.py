"""A review in progress: everything that the page can ask or do."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from sortal.core import Array
from sortal.errors import InputError
from sortal.reviewing import learning, rules
from sortal.reviewing.cards import card_of
from sortal.reviewing.exports import checked_rows
from sortal.reviewing.guide import Guide
from sortal.reviewing.ledger import Ledger
from sortal.reviewing.queue import Queue
from sortal.reviewing.store import Decision, Verdict, now
from sortal.tables import numbers_of

_UPCOMING, _RECENT = 5, 6
Json = dict[str, Any]


class Conflict(Exception):
    """The card is no longer as the tab saw it, and nothing was stored."""


@dataclass(frozen=True)
class View:
    """What one tab wants to see. It keeps its own skipped cards."""

    card: int | None = None  # In place of the first in the queue.
    skipped: list[int] = field(default_factory=list)
    confident: bool = False  # Go on to the cards that need no look.
    language: str = "en"


class Review:
    """Safe to call from threads. Each change is on the disk before its method returns."""

    def __init__(self, ledger: Ledger, guide: Guide, amount: str | None = None, sure: float = 0.9) -> None:
        self.ledger, self.guide, self._model, source = ledger, guide, guide.model, ledger.items.source
        self.amount = source.column("amount", amount) if amount else None
        self._queue = Queue(ledger, numbers_of(source, self.amount) if self.amount else None, sure)
        self._lock = threading.RLock()
        self.run = secrets.token_hex(8)  # Card and node numbers hold for one run only.

    def about(self) -> Json:
        """What stays the same throughout."""
        ledger, guide, is_sample = self.ledger, self.guide, self.ledger.items.kind == "sample"
        with self._held():
            codes = [decision.verdict.code for decision in ledger.standing() if decision.verdict.code]
        return {
            "run": self.run,
            "file": ledger.path.name,
            "kind": ledger.items.kind,
            "rows": len(ledger.items.of_row),
            "amount": self.amount,
            "model": guide.model and guide.model.name,
            "notes": guide.notes + ["retired_codes"] * bool((guide.nodes_of([*codes]) < 0).any()),
            "can_learn": guide.model is not None and not is_sample,
            "can_rule": not is_sample,
        }

    def state(self, view: View) -> Json:
        """The card to decide, those after it, the progress and the latest decisions."""
        ledger, queue = self.ledger, self._queue
        with self._held():
            self._check(*view.skipped, view.card or 0)
            cards, left = queue.upcoming(view.skipped, view.confident, _UPCOMING + 1)
            if view.card is not None:
                wanted = queue.card(view.card)
                cards = [wanted, *(card for card in cards if card[0] != wanted[0])]
            by_person = ledger.decided > 0
            by_rule = (ledger.ruled >= 0) & ~by_person
            settled = {"person": by_person, "rule": by_rule, "learnt": (ledger.taught >= 0) & ~by_rule & ~by_person}
            return {
                "card": self._card(cards[0], view.language) if cards else None,
                "upcoming": [self._summary(card) for card in cards[1 : _UPCOMING + 1]],
                "left": left,
                "settled": {how: int(ledger.items.rows[chosen].sum()) for how, chosen in settled.items()},
                "decisions": len(ledger.decisions),
                "stranded": checked_rows(ledger).stranded if ledger.items.kind == "sample" else 0,
                "recent": [self._told(d) for d in islice(reversed(ledger.decisions.values()), _RECENT)],
                "rules": [{"id": rule.id, "keyword": rule.keyword, **rule.verdict._asdict()} for rule in ledger.rules],
            }

    def decide(self, card: int, stamp: str, node: int | None, reviewer: str) -> Json:
        """Give a card a node, or None if no code fits. `stamp` says how the card stood when it was shown."""
        with self._held(writes=True):
            self._check(card)
            members, earlier = self._queue.card(card), int(self.ledger.decided[card])
            if stamp != self._stamp(members):
                raise Conflict
            number = self.ledger.decide(members, self._verdict(node, reviewer))
            self._recount(members, earlier)
            return self._told(self.ledger.decisions[number])

    def undo(self, decision: int, reviewer: str) -> int | None:
        """Withdraw a decision that nobody has replaced, and give its card if the table still has it."""
        ledger = self.ledger
        with self._held(writes=True):
            members = ledger.covers.get(decision)
            if members is None or (ledger.decided[members] != decision).any():
                raise Conflict
            ledger.undo(decision, reviewer)
            self._recount(members, decision)
            return int(members[0]) if len(members) else None

    def split(self, card: int) -> None:
        with self._held():
            self._check(card)
            self._queue.split(card)

    def preview_rule(self, decision: int, keyword: str | None, language: str) -> Json:
        """What a rule for a decision's code would catch. Without a keyword, one is offered."""
        with self._held():
            text, node = self._rule_source(decision)
            keyword = rules.likely_keyword(self.guide, text, node) if keyword is None else keyword
            offer = {"keyword": keyword, "words": rules.words_of(text), "target": self.guide.describe(node, language)}
            return offer | rules.preview(self.ledger, self.guide, keyword, node, language)

    def add_rule(self, decision: int, keyword: str, reviewer: str) -> int:
        if not rules.words_of(keyword):
            raise InputError("A rule needs a keyword. Type a word or a phrase.")
        with self._held(writes=True):
            verdict = self._verdict(self._rule_source(decision)[1], reviewer)._replace(status="rule")
            number = self.ledger.store.add_rule(keyword.strip(), verdict)
            self.ledger.read_rules()
            self._queue.rank()
            return number

    def remove_rule(self, rule: int, reviewer: str) -> None:
        with self._held(writes=True):
            self.ledger.store.undo("rules", rule, reviewer)
            self.ledger.read_rules()
            self._queue.rank()

    def learn(self) -> None:
        """Teach the model the decisions so far, and score the doubtful cards again. Other tabs can work meanwhile."""
        ledger, queue, base = self.ledger, self._queue, self.guide.model
        if base is None or ledger.items.kind == "sample":
            raise InputError("Learning needs a model that fits the file (-m), and would spoil a sample.")
        with self._held():
            decisions = ledger.standing()
            wordings = np.flatnonzero((queue.doubtful | (ledger.taught >= 0)) & (ledger.decided == 0))
        examples = learning.examples_from(decisions, self.guide)
        if not examples["text"]:
            raise InputError("There is nothing to learn from yet. Give some cards a code first.")
        lesson = learning.learn(base, examples, ledger.items, self.guide, wordings, queue.sure)
        with self._held(writes=True):
            if {d.id for d in decisions} - {d.id for d in ledger.standing()}:
                raise Conflict
            ledger.store.keep_learnt(lesson.sure, decisions[-1].id)
            ledger.read_learnt()
            self._model, queue.doubts = lesson.model, lesson.doubts
            queue.rank()

    @contextmanager
    def _held(self, writes: bool = False) -> Iterator[None]:
        with self._lock, self.ledger.store.transaction(writes):
            if self.ledger.refresh():
                self._queue.rank()
            yield

    def _recount(self, members: Array, withdrawn: int) -> None:
        """What was learnt from a decision goes with it."""
        if withdrawn and self.ledger.store.forget_learnt(withdrawn):
            self.ledger.read_learnt()
            self._model, self._queue.doubts = self.guide.model, self.ledger.items.doubts
            self._queue.rank()
        else:
            self._queue.count(self._queue.groups_of(members))

    def _check(self, *cards: int) -> None:
        if not all(0 <= card < len(self.ledger.items) for card in cards):
            raise InputError("There is no such card. Load the page again.")

    def _verdict(self, node: int | None, reviewer: str) -> Verdict:
        if node is None:
            return Verdict(None, None, None, "unsure", reviewer, now())
        tree = self.guide.tree
        if not 0 <= node < len(tree):
            raise InputError("There is no such code. Load the page again.")
        code, name, status = tree.codes[node].as_py(), self.guide.names[node].as_py(), self.guide.statuses(node)
        return Verdict(code, name, int(tree.levels[node]), str(status), reviewer, now())

    def _rule_source(self, number: int) -> tuple[str, int]:
        decision = self.ledger.decisions.get(number)
        node = int(self.guide.nodes_of([decision and decision.verdict.code])[0])
        if decision is None or node < 0 or self.ledger.items.kind == "sample":
            raise InputError("A rule is made from a decision that gave a code, and would spoil a sample.")
        return decision.texts[0], node

    def _stamp(self, members: Array) -> str:
        rule, decision = self.ledger.rule_of(members[0]), self.ledger.decided[members[0]]
        return f"{decision}:{rule.id if rule and not decision else 0}:{len(members)}"

    def _card(self, members: Array, language: str) -> Json:
        ledger = self.ledger
        earlier = ledger.decisions.get(int(ledger.decided[members[0]])) or ledger.rule_of(members[0])
        standing = {"stamp": self._stamp(members), "verdict": earlier and earlier.verdict._asdict()}
        return card_of(ledger, self.guide, self._model, members, language) | self._queue.size(members) | standing

    def _summary(self, members: Array) -> Json:
        lead = int(members[0])
        return {"id": lead, "text": self.ledger.items.texts[lead].as_py()[:200], **self._queue.size(members)}

    def _told(self, decision: Decision) -> Json:
        size = self._queue.size(self.ledger.covers[decision.id])
        return {"id": decision.id, "text": decision.texts[0][:200], **size, **decision.verdict._asdict()}
