"""The texts on which an answer is worth most."""

from sortal.core import Array
from sortal.reviewing import Card, Review


def select(review: Review, most: int, skipped: Array) -> list[Card]:
    """The next cards to ask about, without those that hold a `skipped` entry."""
    return review.next_cards(most, skipped)
