"""Where a file's texts name their item: first, last, or at no place that can be trusted."""

from enum import Enum

import numpy as np

from sortal.clustering.terms import Terms
from sortal.core import Array

_LANGUAGE_WEIGHT = 0.07  # What each end gains or loses by the language, in steadiness.
_LEAD = 0.08  # How much steadier one end must be than the other.
_BEYOND_CHANCE = 0.2  # And how much steadier than if the words were shuffled.
_INNER_PLACES = (1, 2)


class Order(Enum):
    FIRST = "first"
    LAST = "last"
    FLAT = "flat"

    @staticmethod
    def of(terms: Terms, ids: Array) -> "Order":
        """Nouns keep to their place while qualities move about, so the noun is at the end whose terms are steadiest.

        The language is evidence too: Portuguese puts the noun first, and English last. Favouring the wrong end
        costs far more than favouring none, so an end must beat the other, the places between, and chance.
        """
        first = _steadiness(ids, terms.forward == 0) + _LANGUAGE_WEIGHT * terms.lean
        last = _steadiness(ids, terms.backward == 0) - _LANGUAGE_WEIGHT * terms.lean
        inner = max(_steadiness(ids, (terms.forward == place) & (terms.backward > 0)) for place in _INNER_PLACES)
        shuffled = np.count_nonzero(terms.forward == 0) / max(len(ids), 1)
        if abs(first - last) < _LEAD or max(first, last) < max(inner, shuffled + _BEYOND_CHANCE):
            return Order.FLAT
        return Order.FIRST if first > last else Order.LAST

    def distances(self, terms: Terms) -> Array:
        """How far each term is from the noun's place."""
        if self is Order.FLAT:
            return np.zeros_like(terms.forward)
        return terms.forward if self is Order.FIRST else terms.backward

    def echoes(self, terms: Terms, ids: Array) -> Array:
        """How often each term is part of a stock phrase, away from the noun."""
        if self is Order.FLAT:  # Any pair of words may be the name, so it takes three.
            return _foretold(ids, np.flatnonzero(terms.forward >= 2), 2)
        return _foretold(ids, np.flatnonzero(self.distances(terms)[1:] >= 2) + 1, 1)


def _foretold(ids: Array, places: Array, gap: int) -> Array:
    """For each term, the share of its uses that are at `places` and have the same other term `gap` before."""
    uses = np.bincount(ids)
    pairs, counts = np.unique(ids[places].astype(np.int64) * len(uses) + ids[places - gap], return_counts=True)
    most = np.zeros(len(uses))
    np.maximum.at(most, pairs // max(len(uses), 1), counts - 1)
    shares: Array = most / (uses + 1)
    return shares


def _steadiness(ids: Array, there: Array) -> float:
    """The chance that a term at this place is there again in another of its uses."""
    found = ids[there]
    again, others = np.bincount(found)[found] - 1, np.bincount(ids)[found] - 1
    return float((again / np.maximum(others, 1)).sum() / (np.count_nonzero(others) + 1))
