"""What every scorer takes and returns."""

from typing import NamedTuple

from sortal.core import Array


class Candidates(NamedTuple):
    """For each text, a few nodes with their probabilities, which add up to at most one.

    A candidate's probability is of that node itself, not of anything under it that is also listed. Its `leaf` is the
    node, or the likeliest leaf under it. A text of which nothing is known has no candidates.
    """

    starts: Array
    nodes: Array
    leaves: Array
    probabilities: Array
    signals: Array  # Rows by SIGNALS: the log of 1 + the best score, the share of words known, and 1 / words.
    wanted: Array  # Rows by 2, if asked for: the log probability of the wanted node's branch, and of the node in it.


class Limits(NamedTuple):
    """For each row, a list of subtrees to choose within. A row with an empty list is free."""

    starts: Array
    nodes: Array
