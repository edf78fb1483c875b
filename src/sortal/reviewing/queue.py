"""Which cards wait for a reviewer, and in what order: by the rows, or the money, that are expected to be wrong.

An entry is one distinct text of the table, and a group is some near-duplicate entries (see `table.py`). A group is
shown as one card. An entry is open until it has a decision or a rule.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from sortal.core import Array
from sortal.core.ragged import starts_of, take_lists
from sortal.reviewing.state import ReviewState
from sortal.reviewing.table import as_mask, doubts_of


class Card(NamedTuple):
    """One question to a reviewer: the entries of a group that have the same decision or rule, or have none."""

    id: int  # Its commonest entry. Any of its entries will find it again.
    entries: Array  # The commonest first.
    text: str
    label: str | None
    rows: int
    amount: float | None
    version: str  # Changes when the card is decided, split or matched by a rule.


class CardsLeft(NamedTuple):
    cards: int
    rows: int
    skipped: int  # Of `cards`.
    confident: int  # Open cards that are not in `cards`, because the file's answer is confident.


class CardQueue:
    """`doubts` holds the probability that each entry is wrong, and `doubtful` whether it needs a reviewer.

    `weights` holds each entry's rows, or its money if there are amounts. In an output of `classify`, an answer whose
    confidence is below `sure` is doubtful.
    """

    def __init__(self, state: ReviewState, row_amounts: Array | None, sure: float) -> None:
        self._state, self.sure, table = state, sure, state.table
        self.doubts, self.amounts = table.doubts, None
        self.weights: Array = table.rows
        if row_amounts is not None:
            self.amounts = np.bincount(table.row_entries, np.nan_to_num(row_amounts))
            known = np.abs(row_amounts[~np.isnan(row_amounts)])
            median = np.median(known) if len(known) else 1.0  # A row without an amount is not thereby unimportant.
            self.weights = np.bincount(table.row_entries, np.nan_to_num(np.abs(row_amounts), nan=median))
        self._flagged = self._flagged_by_file()
        self._regroup(table.groups)

    def rank(self) -> None:
        """Put the groups in order afresh: after a rule, learning or a split. A decision needs only `recount`."""
        state, table, doubts = self._state, self._state.table, self.doubts.copy()
        is_learnt = state.learnt_places >= 0
        if state.learnt is not None:
            is_coarse = as_mask(pc.equal(state.learnt["status"], "coarse"))
            doubts[is_learnt] = doubts_of(state.learnt["confidence"].to_numpy(), is_coarse)[
                state.learnt_places[is_learnt]
            ]
        expected_errors = np.bincount(self.groups, doubts * self.weights * (state.rule_places < 0))
        self.doubtful = self._flagged & ~is_learnt
        if table.kind == "classify":
            # A confident card is doubtful too if its expected error, in rows or money, is at least one average row's.
            large = expected_errors >= max(self.weights.sum() / table.rows.sum(), 1e-9)
            self.doubtful |= (doubts > 1 - self.sure + 1e-9) | large[self.groups]
        if table.kind == "sample":
            self._order = np.unique(table.row_entries[table.shuffled_rows], return_index=True)[1].argsort()
        else:
            self._order = np.argsort(-expected_errors, kind="stable")
        self._places = np.empty(len(self._order), np.int32)  # Of each group, in `_order`.
        self._places[self._order] = np.arange(len(self._order))
        # For each place: its open rows, and whether any of them is doubtful.
        self._open_rows, self._waiting = np.zeros(len(self._order), np.int64), np.zeros(len(self._order), bool)
        self._count(np.arange(len(table)))

    def recount(self, entries: Array) -> None:
        """Take note that some entries have been decided, or are open again."""
        self._count(take_lists(self._starts, self._members, np.unique(self.groups[entries]))[1])

    def card(self, entry: int) -> Card:
        """The card that holds an entry."""
        state, table, group = self._state, self._state.table, self._group(self.groups[entry])
        decision, rule = int(state.decision_ids[entry]), state.rule_places[entry]
        alike = (state.decision_ids[group] == decision) & ((state.rule_places[group] == rule) | (decision != 0))
        entries = group[alike]
        entries = entries[np.lexsort((table.first_rows[entries], -table.rows[entries]))]
        first, rule_id = int(entries[0]), state.rules[rule].id if rule >= 0 and not decision else 0
        text, label = table.texts[first].as_py(), table.labels[first].as_py()
        rows, version = int(table.rows[entries].sum()), f"{decision}:{rule_id}:{len(entries)}"
        return Card(first, entries, text, label, rows, self.amount(entries), version)

    def amount(self, entries: Array) -> float | None:
        return None if self.amounts is None else float(self.amounts[entries].sum())

    def upcoming(self, most: int, skipped: Sequence[int] | Array = (), confident: bool = False) -> list[Card]:
        """The next open cards, without those that hold a `skipped` entry. `confident` adds those that need no look."""
        skipped_at = self._places_of(skipped)
        places = np.flatnonzero(self._open_rows > 0 if confident else self._waiting)
        groups = map(self._group, self._order[np.setdiff1d(places[: most + len(skipped_at)], skipped_at)[:most]])
        return [self.card(group[self._state.is_open(group)][0]) for group in groups]

    def left(self, skipped: Sequence[int] = (), confident: bool = False) -> CardsLeft:
        """How much is still to do."""
        waiting = self._open_rows > 0 if confident else self._waiting
        cards = int(waiting.sum())
        others = 0 if self._state.table.kind == "sample" else int(np.count_nonzero(self._open_rows)) - cards
        return CardsLeft(cards, int(self._open_rows @ waiting), int(waiting[self._places_of(skipped)].sum()), others)

    def split(self, card: Card) -> None:
        """Give each entry of a card a card of its own."""
        groups = self.groups.copy()
        groups[card.entries[1:]] = len(self._order) + np.arange(len(card.entries) - 1)
        self._regroup(groups)

    def rejoin(self, entry: int) -> None:
        """Undo the split of the card that held an entry."""
        original = self._state.table.groups
        self._regroup(np.unique(np.where(original == original[entry], original, self.groups), return_inverse=True)[1])

    def _regroup(self, groups: Array) -> None:
        self.groups, self._members = groups, np.argsort(groups, kind="stable")
        self._starts = starts_of(np.bincount(groups))
        self.rank()

    def _group(self, group: int) -> Array:
        return self._members[self._starts[group] : self._starts[group + 1]]

    def _places_of(self, entries: Sequence[int] | Array) -> Array:
        return np.unique(self._places[self.groups[np.array(entries, np.int64)]])

    def _count(self, entries: Array) -> None:
        """Count what is open, given all the entries of some groups."""
        places, is_open = self._places[self.groups[entries]], self._state.is_open(entries)
        self._open_rows[places], self._waiting[places] = 0, False
        np.add.at(self._open_rows, places[is_open], self._state.table.rows[entries[is_open]])
        self._waiting[places[is_open & self.doubtful[entries]]] = True

    def _flagged_by_file(self) -> Array:
        """The entries that the file leaves to a reviewer. Those that it shows as decided count too, for an undo."""
        table = self._state.table
        if table.kind == "sample":
            flagged = np.bincount(table.row_entries, ~table.row_checked) > 0
        elif table.kind == "audit":
            flagged = table.is_in("sortal_verdict", "suspect", "replace") & (self._state.sources_in_file < 0)
        else:
            flagged = ~table.is_in("sortal_status", "coded", "rule") & (table.doubts > 0)
        return flagged | table.was_decided("person", "bulk", "llm")
