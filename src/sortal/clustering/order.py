"""Where the texts of a file put the head noun, the word that says what an item is.

It is first in "Luva cirúrgica estéril", and last in its phrase in "Acme surgical gloves, sterile".
"""

from enum import Enum

import numpy as np

from sortal.clustering.terms import Terms
from sortal.core import Array

_LANGUAGE_WEIGHT = 0.07  # What the language adds to one end's consistency, and takes from the other's.
_LEAST_MARGIN = 0.08  # How much more consistent one end must be than the other,
_BEYOND_CHANCE = 0.2  # and than if the words were shuffled.
_INNER_PLACES = (1, 2)


class NounPosition(Enum):
    FIRST = "first"
    LAST = "last"
    FLAT = "flat"

    @staticmethod
    def of(terms: Terms, ids: Array) -> "NounPosition":
        """Nouns keep their position while adjectives move, so choose the end whose terms are most consistently there.

        The language is evidence too: Portuguese puts the noun first, and English last. Favouring the wrong end
        costs far more than favouring none, so an end must beat the other, the places between, and chance.
        """
        first = _consistency(ids, terms.forward == 0) + _LANGUAGE_WEIGHT * terms.language
        last = _consistency(ids, terms.backward == 0) - _LANGUAGE_WEIGHT * terms.language
        inner = max(_consistency(ids, (terms.forward == place) & (terms.backward > 0)) for place in _INNER_PLACES)
        shuffled = np.count_nonzero(terms.forward == 0) / max(len(ids), 1)
        if abs(first - last) < _LEAST_MARGIN or max(first, last) < max(inner, shuffled + _BEYOND_CHANCE):
            return NounPosition.FLAT
        return NounPosition.FIRST if first > last else NounPosition.LAST

    def distances(self, terms: Terms) -> Array:
        """How far each term is from the noun's place."""
        if self is NounPosition.FLAT:
            return np.zeros_like(terms.forward)
        return terms.forward if self is NounPosition.FIRST else terms.backward

    def stock_phrase_shares(self, terms: Terms, ids: Array) -> Array:
        """How often each term is part of a stock phrase, away from the noun."""
        if self is NounPosition.FLAT:  # Any pair of words may be the name, so it takes three.
            return _repeated_pair_shares(ids, np.flatnonzero(terms.forward >= 2), 2)
        return _repeated_pair_shares(ids, np.flatnonzero(self.distances(terms)[1:] >= 2) + 1, 1)


def _repeated_pair_shares(ids: Array, places: Array, gap: int) -> Array:
    """For each term, the share of its uses that are at `places` and come `gap` after its commonest forerunner."""
    uses = np.bincount(ids)
    pairs, counts = np.unique(ids[places].astype(np.int64) * len(uses) + ids[places - gap], return_counts=True)
    most = np.zeros(len(uses))
    np.maximum.at(most, pairs // max(len(uses), 1), counts - 1)
    shares: Array = most / (uses + 1)
    return shares


def _consistency(ids: Array, there: Array) -> float:
    """The probability that a term seen at the position marked by `there` has that position in another text too."""
    found = ids[there]
    again, others = np.bincount(found)[found] - 1, np.bincount(ids)[found] - 1
    return float((again / np.maximum(others, 1)).sum() / (np.count_nonzero(others) + 1))
