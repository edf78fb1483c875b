"""Deciding many cards of an audit at once.

A card set is the open cards that have the same given label and either the same suggestion (a pair of classes) or the
same `sortal_batch` (one buyer's rows, say, that were all filed under that label). The reviewer looks at a random
handful, strikes out the exceptions, and decides the rest in one bulk action.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, uniform
from sortal.core.ragged import starts_of
from sortal.model.decisions import BY_PERSON
from sortal.reviewing.records import BulkAction, BulkSummary, Verb
from sortal.reviewing.refusals import Conflict, Refusal
from sortal.reviewing.session import Review
from sortal.reviewing.table import as_mask

HANDFUL = 8
_FEWEST_TEXTS = 3


class CardSet(NamedTuple):
    id: int
    entries: Array  # Those that are still open.
    label: str
    given: int  # The label's node, or -1.
    suggested: int  # For a pair of classes, the suggested node. For a batch, -1.
    batch: str | None

    @property
    def version(self) -> int:
        """Changes when a card leaves the set or returns to it."""
        return zlib.crc32(self.entries.tobytes())


class CardSets:
    """The card sets of a review. Outside an audit there are none."""

    def __init__(self, review: Review) -> None:
        self._review, table, suggested = review, review.table, review.codebook.proposed
        self._given = review.codebook.row_given[table.first_rows]
        self._batches, labels = table.column("sortal_batch"), _numbers(table.labels)
        flagged = table.is_in("sortal_verdict", "suspect", "replace") & (labels >= 0) & (table.kind == "audit")
        in_pairs = np.flatnonzero(flagged & (suggested >= 0) & (suggested != self._given))
        in_batches = np.flatnonzero(flagged & ((batches := _numbers(self._batches)) >= 0))
        # An entry may be in a pair and in a batch. A set's key is its label, and its suggestion or its batch.
        entries = np.concatenate([in_pairs, in_batches])
        targets = np.concatenate([suggested[in_pairs], len(review.codebook.tree) + batches[in_batches]])
        keys, sets = np.unique(labels[entries] << 32 | targets, return_inverse=True)
        order = np.argsort(sets, kind="stable")
        self._entries, self._sets, self._starts = entries[order], sets[order], starts_of(np.bincount(sets))
        self._is_batch = keys % 2**32 >= len(review.codebook.tree)

    def waiting(self) -> Array:
        """The ids of the sets with enough open texts, first those with the most rows or money expected to be wrong."""
        with self._review.locked():
            queue, is_open = self._review.queue, self._is_open(self._entries)
            errors = np.bincount(self._sets, queue.doubts[self._entries] * queue.weights[self._entries] * is_open)
            order = np.argsort(-errors, kind="stable")
            return order[np.bincount(self._sets, is_open)[order] >= _FEWEST_TEXTS]

    def holding(self, entry: int) -> list[int]:
        """The ids of the sets with enough open texts that an entry is in, the batch first."""
        numbers = self._sets[self._entries == entry][::-1].tolist()
        return [number for number in numbers if len(self.get(number).entries) >= _FEWEST_TEXTS]

    def get(self, number: int) -> CardSet:
        """A set as it stands now."""
        if not 0 <= number < len(self._is_batch):
            raise Refusal("no_such_card")
        review, entries = self._review, self._entries[self._starts[number] : self._starts[number + 1]]
        first, is_batch = int(entries[0]), self._is_batch[number]
        with review.locked():
            entries = entries[self._is_open(entries)]
        suggested = -1 if is_batch else int(review.codebook.proposed[first])
        batch = self._batches[first].as_py() if is_batch else None
        return CardSet(number, entries, review.table.labels[first].as_py(), int(self._given[first]), suggested, batch)

    def shuffled(self, cards: CardSet) -> Array:
        """One entry of each card, in random order, a card's chance to come early being in proportion to its rows.

        So the share of exceptions among the first few estimates the share of rows that a bulk action would get wrong.
        The method is Efraimidis and Spirakis's weighted sampling without replacement.
        """
        table = self._review.table
        _, firsts, card_of = np.unique(self._review.queue.groups[cards.entries], return_index=True, return_inverse=True)
        entries, rows = cards.entries[firsts], np.bincount(card_of, table.rows[cards.entries])
        return entries[np.argsort(-np.log1p(-uniform(table.text_keys[entries], 0)) / rows)]

    def decide(
        self, number: int, version: int, verb: Verb, struck: Sequence[int], reviewer: str, node: int | None = None
    ) -> BulkAction:
        """Decide a set that was shown in this `version`, but for the cards that hold a `struck` entry, which stay open.

        "accept" gives each card its suggestion, "keep" its given label, and "recode" the one `node`. "merge" makes
        the given class part of the suggested one, for every row of the table.
        """
        review, groups = self._review, self._review.queue.groups
        with review.locked(writes=True):
            cards = self.get(number)
            if cards.version != version:
                raise Conflict
            entries = self.merged_entries(cards) if verb == "merge" else cards.entries
            entries = entries[~np.isin(groups[entries], groups[np.intersect1d(cards.entries, struck).astype(int)])]
            target = {"accept": cards.suggested, "merge": cards.suggested, "keep": cards.given, "recode": node}[verb]
            nodes = review.codebook.proposed[entries] if verb == "accept" else np.full(len(entries), target)
            if target is None or not (nodes >= 0).any():
                raise Refusal("nothing_in_bulk")
            choice = review.codebook.choice(target if target >= 0 else None)
            summary = BulkSummary(verb, cards.label, cards.batch, choice.code, choice.name, len(struck))
            return review.decide_in_bulk(entries[nodes >= 0], nodes[nodes >= 0], reviewer, summary)

    def can_merge(self, cards: CardSet) -> bool:
        """Only a pair of classes can be merged, and not into a class that has itself been merged away."""
        tree, merged = self._review.codebook.tree, self._review.state.merged_classes()
        return cards.suggested >= 0 and tree.codes[cards.suggested].as_py() not in merged

    def merged_entries(self, cards: CardSet) -> Array:
        """What merging class A into B decides: the rows labelled A, and those labelled B for which A is suggested.

        It passes over the rows that a person has decided, and those that the audit would move to a third class.
        """
        if not self.can_merge(cards):
            raise Refusal("cannot_merge")
        review, suggested = self._review, self._review.codebook.proposed
        flagged = review.table.is_in("sortal_verdict", "suspect", "replace")
        of_first = as_mask(pc.equal(review.table.labels, cards.label))
        of_first &= ~flagged | np.isin(suggested, [-1, cards.given, cards.suggested])
        of_second = flagged & (self._given == cards.suggested) & (suggested == cards.given) & (suggested >= 0)
        return np.flatnonzero((of_first | of_second) & (review.state.sources() != BY_PERSON) & review.table.is_item)

    def _is_open(self, entries: Array) -> Array:
        is_open: Array = self._review.state.is_open(entries) & self._review.queue.doubtful[entries]
        return is_open


def _numbers(values: pa.Array) -> Array:
    """A number from 0 for each distinct value, and -1 for null."""
    numbers: Array = values.dictionary_encode().indices.cast(pa.int64()).fill_null(-1).to_numpy()
    return numbers
