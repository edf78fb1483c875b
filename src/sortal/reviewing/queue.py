"""Which cards wait for a person, and in what order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sortal.core import Array
from sortal.reviewing.ledger import Ledger


class Queue:
    """A card is the wordings of one group that stand alike. Any of them names it."""

    def __init__(self, ledger: Ledger, row_amounts: Array | None, sure: float) -> None:
        self._ledger, self.sure, items = ledger, sure, ledger.items
        self.groups, self.doubts, self.amounts = items.groups.copy(), items.doubts, None
        self._weights: Array = items.rows
        if row_amounts is not None:
            self.amounts = np.bincount(items.of_row, np.nan_to_num(row_amounts))
            known = np.abs(row_amounts[~np.isnan(row_amounts)])
            usual = np.median(known) if len(known) else 1.0  # A row without an amount is not thereby unimportant.
            self._weights = np.bincount(items.of_row, np.nan_to_num(np.abs(row_amounts), nan=usual))
        self._flagged = self._first_flagged()
        self.rank()

    def rank(self) -> None:
        """Put the cards in order afresh: after a rule, learning or a split. A decision needs only `count`."""
        ledger, doubts = self._ledger, self.doubts.copy()
        taught, free = ledger.taught >= 0, (ledger.ruled < 0) | (ledger.decided > 0)
        if ledger.learnt is not None:
            doubts[taught] = 1 - ledger.learnt["confidence"].to_numpy()[ledger.taught[taught]]
        stakes = np.bincount(self.groups, doubts * self._weights * free)
        if ledger.items.kind == "classify":
            # However sure the model, a card is worth a look once a whole row's worth is expected to be wrong.
            large = stakes >= max(self._weights.sum() / self._ledger.items.rows.sum(), 1e-9)
            self.doubtful = (doubts > 1 - self.sure + 1e-9) | large[self.groups] | (self._flagged & ~taught)
        else:
            self.doubtful = self._flagged & ~taught
        if ledger.items.kind == "sample":
            order = np.unique(ledger.items.of_row[ledger.items.row_turns], return_index=True)[1].argsort()
        else:
            order = np.argsort(-stakes, kind="stable")
        places = np.empty(len(stakes), np.int32)
        places[order] = np.arange(len(stakes))
        self._turns = places[self.groups]
        self._open_rows, self._waiting = np.zeros(len(stakes), np.int64), np.zeros(len(stakes), bool)
        self.count(np.arange(len(self.groups)))

    def count(self, wordings: Array) -> None:
        """Take note of what is still open, given all the wordings of some groups."""
        turns, is_open = self._turns[wordings], self.is_open(wordings)
        self._open_rows[turns], self._waiting[turns] = 0, False
        np.add.at(self._open_rows, turns[is_open], self._ledger.items.rows[wordings[is_open]])
        self._waiting[turns[is_open & self.doubtful[wordings]]] = True

    def is_open(self, wordings: Array) -> Array:
        is_open: Array = (self._ledger.decided[wordings] == 0) & (self._ledger.ruled[wordings] < 0)
        return is_open

    def groups_of(self, wordings: Array) -> Array:
        """All the wordings that share a group with these."""
        return np.flatnonzero(np.isin(self._turns, np.unique(self._turns[wordings])))

    def card(self, wording: int) -> Array:
        """The wordings on this one's card, the commonest first."""
        ledger, group = self._ledger, np.flatnonzero(self._turns == self._turns[wording])
        alike = ledger.decided[group] == ledger.decided[wording]
        if not ledger.decided[wording]:
            alike &= ledger.ruled[group] == ledger.ruled[wording]
        members: Array = group[alike]
        return members[np.lexsort((ledger.items.first_rows[members], -ledger.items.rows[members]))]

    def split(self, wording: int) -> None:
        """Give each wording of a card a card of its own."""
        members = self.card(wording)[1:]
        self.groups[members] = self.groups.max() + 1 + np.arange(len(members))
        self.rank()

    def upcoming(self, skipped: Sequence[int], confident: bool, most: int) -> tuple[list[Array], dict[str, int]]:
        """The next cards, and how many of each sort are left."""
        waiting = self._open_rows > 0 if confident else self._waiting
        passed = np.unique(self._turns[list(skipped)])
        turns = np.flatnonzero(waiting)
        first = np.setdiff1d(turns[: most + len(passed)], passed)[:most]
        groups = (np.flatnonzero(self._turns == turn) for turn in first)
        counts = {
            "cards": len(turns),
            "rows": int(self._open_rows @ waiting),
            "skipped": int(waiting[passed].sum()),
            "confident": 0 if self._ledger.items.kind == "sample" else np.count_nonzero(self._open_rows) - len(turns),
        }
        return [self.card(group[self.is_open(group)][0]) for group in groups], {k: int(n) for k, n in counts.items()}

    def size(self, members: Array) -> dict[str, Any]:
        amount = None if self.amounts is None else float(self.amounts[members].sum())
        return {"rows": int(self._ledger.items.rows[members].sum()), "amount": amount}

    def _first_flagged(self) -> Array:
        """The wordings that the file itself leaves to a person."""
        items = self._ledger.items
        if items.kind == "sample":
            return np.bincount(items.of_row, ~items.row_checked) > 0
        if items.kind == "audit":
            return items.is_in("sortal_verdict", "suspect", "replace")
        return ~items.is_in("sortal_status", "coded", "rule") & (items.doubts > 0)
